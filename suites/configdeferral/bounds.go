package configdeferral

import (
	"fmt"
	"strconv"
	"time"
)

// bounds are the answered polls with no change that make a device quiet, and those after which it never will be.
type bounds struct{ quietPolls, maxPolls int }

// readBounds names the setting that an error is about.
func readBounds(setting func(string) string) (b bounds, name string, err error) {
	if b.quietPolls, err = strconv.Atoi(setting("quiet-polls")); err != nil || b.quietPolls < 2 {
		return b, "quiet-polls", fmt.Errorf("quiet-polls is %q; give a whole number from 2 up", setting("quiet-polls"))
	}
	if b.maxPolls, err = strconv.Atoi(setting("max-polls")); err != nil || b.maxPolls <= b.quietPolls {
		return b, "max-polls", fmt.Errorf("max-polls is %q; give a whole number above quiet-polls, which is %d", setting("max-polls"), b.quietPolls)
	}
	return b, "", nil
}

func checkTarget(_ func(string) time.Duration, setting func(string) string) (string, error) {
	_, name, err := readBounds(setting)
	return name, err
}
