package cache

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A config is what the target's settings say.
type config struct {
	probe      probe
	conditions []any
}

// readConfig names the setting that an error is about.
func readConfig(setting func(string) string) (c config, name string, err error) {
	p := &c.probe
	if p.method, p.path, _ = strings.Cut(setting("probe"), " "); p.method == "" || !strings.HasPrefix(p.path, "/") {
		return c, "probe", fmt.Errorf("probe is %q; give a method and a path, such as GET /version", setting("probe"))
	}
	p.online, _ = strconv.Atoi(setting("probe-online"))
	p.offline, _ = strconv.Atoi(setting("probe-offline"))
	switch {
	case http.StatusText(p.online) == "":
		return c, "probe-online", fmt.Errorf("probe-online is %q; give an HTTP status", setting("probe-online"))
	case http.StatusText(p.offline) == "" || p.offline == p.online:
		return c, "probe-offline", fmt.Errorf("probe-offline is %q; give an HTTP status other than probe-online's", setting("probe-offline"))
	}
	c.conditions, err = readConditions(setting("node-conditions"))
	return c, "node-conditions", err
}

func checkTarget(_ func(string) time.Duration, setting func(string) string) (string, error) {
	_, name, err := readConfig(setting)
	return name, err
}
