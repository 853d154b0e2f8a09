package configdeferral

import (
	"fmt"
	"strconv"
	"time"
)

// timings suit an agent of which nothing is known. They cost time only when something looks wrong, but for calm.
var timings = map[string]time.Duration{
	"call":     10 * time.Second,
	"step":     3 * time.Minute,
	"audit":    2 * time.Minute,
	"calm":     2 * time.Second,
	"patience": 30 * time.Second,
	"silence":  75 * time.Second,
	"trial":    90 * time.Second,
}

// bounds say how long the device gets. Each is in answered polls, which stretch for an agent that polls seldom or a
// machine that is starved, and also in time, for an agent that polls often and works slowly.
type bounds struct {
	// A state that is right must last for calm, and one that is wrong for patience and quietPolls.
	calm, patience time.Duration
	quietPolls     int
	// maxPolls are those after which a device that keeps changing never will be quiet.
	maxPolls int
	// silence is the longest wait for an answered poll, and trial that for an update to end.
	silence, trial time.Duration
}

// readBounds names the setting that an error is about.
func readBounds(timing func(string) time.Duration, setting func(string) string) (b bounds, name string, err error) {
	b = bounds{calm: timing("calm"), patience: timing("patience"), silence: timing("silence"), trial: timing("trial")}
	if b.quietPolls, err = strconv.Atoi(setting("quiet-polls")); err != nil || b.quietPolls < 2 {
		return b, "quiet-polls", fmt.Errorf("quiet-polls is %q; give a whole number from 2 up", setting("quiet-polls"))
	}
	if b.maxPolls, err = strconv.Atoi(setting("max-polls")); err != nil || b.maxPolls <= b.quietPolls {
		return b, "max-polls", fmt.Errorf("max-polls is %q; give a whole number above quiet-polls, which is %d",
			setting("max-polls"), b.quietPolls)
	}
	return b, "", nil
}

func checkTarget(timing func(string) time.Duration, setting func(string) string) (string, error) {
	if err := layout(setting("volume-entry")).check(); err != nil {
		return "volume-entry", err
	}
	_, name, err := readBounds(timing, setting)
	return name, err
}
