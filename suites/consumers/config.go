package consumers

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// A config is what the target's timings and settings say.
type config struct {
	calmBeats, patienceBeats int
	// beatsPerList is 0 for a controller that does not list consumers on each pass.
	beatsPerList int
	deadline     time.Duration
	// lease is zero for a controller that has none.
	lease types.NamespacedName
}

// readConfig names the setting that an error is about.
func readConfig(timing func(string) time.Duration, setting func(string) string) (c config, name string, err error) {
	c.deadline = timing("deadline")
	for name, beats := range map[string]*int{"calm-beats": &c.calmBeats, "patience-beats": &c.patienceBeats} {
		if *beats, err = strconv.Atoi(setting(name)); err != nil || *beats < 1 {
			return c, name, fmt.Errorf("%s is %q; give a whole number from 1 up", name, setting(name))
		}
	}
	if c.beatsPerList, err = strconv.Atoi(setting("beats-per-list")); err != nil || c.beatsPerList < 0 {
		return c, "beats-per-list", fmt.Errorf("beats-per-list is %q; give a whole number, or 0 if the controller does not list consumers on each pass", setting("beats-per-list"))
	}
	if lease := setting("lease"); lease != "none" {
		if c.lease.Namespace, c.lease.Name, _ = strings.Cut(lease, "/"); c.lease.Namespace == "" || c.lease.Name == "" {
			return c, "lease", fmt.Errorf("lease is %q; give NAMESPACE/NAME, or none", lease)
		}
	}
	return c, "", nil
}

func checkTarget(timing func(string) time.Duration, setting func(string) string) (string, error) {
	_, name, err := readConfig(timing, setting)
	return name, err
}
