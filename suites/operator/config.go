package operator

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxDeadline keeps a wait within the time that the harness gives a step.
const maxDeadline = 4 * time.Minute

// A config is what the target's timings and settings say.
type config struct {
	calm, patience, deadline time.Duration
	maxWrites                int
	masks                    masks
	// These are the stand-ins that are on.
	collector, pods, workloads bool
}

// readConfig names the timing or setting that an error is about.
func readConfig(timing func(string) time.Duration, setting func(string) string) (c config, name string, err error) {
	c.calm, c.patience, c.deadline = timing("calm"), timing("patience"), timing("deadline")
	switch {
	case c.calm <= 0 || c.calm > c.patience:
		return c, "calm", fmt.Errorf("calm is %s and patience %s; make calm more than 0, and no more than patience", c.calm, c.patience)
	case c.deadline < 2*c.patience || c.deadline > maxDeadline:
		return c, "deadline", fmt.Errorf("deadline is %s and patience %s; make deadline from twice patience to %s", c.deadline, c.patience, maxDeadline)
	}
	if c.masks, err = parseMasks(setting("mask")); err != nil {
		return c, "mask", err
	}
	if c.maxWrites, err = strconv.Atoi(setting("max-writes")); err != nil || c.maxWrites < endlessWrites {
		return c, "max-writes", fmt.Errorf("max-writes is %q; give a whole number from %d up", setting("max-writes"), endlessWrites)
	}
	switches := map[string]*bool{"garbage-collector": &c.collector, "pods": &c.pods, "workloads": &c.workloads, "none": new(bool)}
	for _, word := range strings.Fields(strings.ReplaceAll(setting("stand-ins"), ",", " ")) {
		if switches[word] == nil {
			return c, "stand-ins", fmt.Errorf("there is no stand-in %q; use any of garbage-collector, pods and workloads, or none", word)
		}
		*switches[word] = true
	}
	return c, "", nil
}

func checkTarget(timing func(string) time.Duration, setting func(string) string) (string, error) {
	_, name, err := readConfig(timing, setting)
	return name, err
}
