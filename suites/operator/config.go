package operator

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// These keep a wait within the time that the harness gives a step.
const (
	maxDeadline = 4 * time.Minute
	maxPatience = 2 * time.Minute
	maxRequeue  = time.Minute
)

// timings are those of any operator but the reference. Together, patience and requeue outlast a timer of 30 s.
var timings = map[string]time.Duration{
	"calm":     2 * time.Second,
	"patience": 20 * time.Second,
	"requeue":  12 * time.Second,
	"deadline": 2 * time.Minute,
}

// A config is what the target's timings and settings say.
type config struct {
	calm, patience, requeue, deadline time.Duration
	maxWrites                         int
	masks                             masks
	// These are the stand-ins that are on.
	collector, pods, workloads bool
}

// readConfig names the timing or setting that an error is about.
func readConfig(timing func(string) time.Duration, setting func(string) string) (c config, name string, err error) {
	for _, t := range []struct {
		name        string
		into        *time.Duration
		least, most time.Duration
	}{
		{"calm", &c.calm, time.Millisecond, maxPatience},
		{"patience", &c.patience, time.Millisecond, maxPatience},
		{"requeue", &c.requeue, 0, maxRequeue},
		{"deadline", &c.deadline, time.Millisecond, maxDeadline},
	} {
		if *t.into = timing(t.name); *t.into < t.least || *t.into > t.most {
			return c, t.name, fmt.Errorf("%s is %s; make it from %s to %s", t.name, *t.into, t.least, t.most)
		}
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
