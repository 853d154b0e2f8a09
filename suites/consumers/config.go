package consumers

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// timings suit a controller and a gateway of which nothing is known. Patience outlasts an informer's longest back-off.
var timings = map[string]time.Duration{
	"beat":               time.Second,
	"calm":               10 * time.Second,
	"patience":           65 * time.Second,
	"pass":               0,
	"deadline":           time.Minute,
	"settle-under-fault": 3 * time.Second,
}

// A config is what the target's timings and settings say.
type config struct {
	// A right view must last for calm at the audit, and a wrong one for patience to be final. Both are in time, for a
	// program that is slow, and also in beats, for a machine that is.
	calm, patience           time.Duration
	calmBeats, patienceBeats int
	// Until a view has stood for pass, only beatsPerList count after each list of consumers. Either may be 0.
	pass         time.Duration
	beatsPerList int
	deadline     time.Duration
	// lease is zero for a controller that has none.
	lease types.NamespacedName
	tie   tie
	*protocol
}

// longPatience is for what beats cannot measure.
func (c config) longPatience() time.Duration { return max(c.patience, c.deadline/2) }

// readConfig returns a settingError for a setting that no run could use.
func readConfig(timing func(string) time.Duration, setting func(string) string) (c config, err error) {
	c = config{calm: timing("calm"), patience: timing("patience"), pass: timing("pass"), deadline: timing("deadline")}
	for name, beats := range map[string]*int{"calm-beats": &c.calmBeats, "patience-beats": &c.patienceBeats} {
		if *beats, err = strconv.Atoi(setting(name)); err != nil || *beats < 1 {
			return c, blame(name, "is %q; give a whole number from 1 up", setting(name))
		}
	}
	if c.beatsPerList, err = strconv.Atoi(setting("beats-per-list")); err != nil || c.beatsPerList < 0 {
		return c, blame("beats-per-list",
			"is %q; give a whole number, or 0 if the controller does not list consumers on each pass", setting("beats-per-list"))
	}
	if lease := setting("lease"); lease != "none" {
		if c.lease.Namespace, c.lease.Name, _ = strings.Cut(lease, "/"); c.lease.Namespace == "" || c.lease.Name == "" {
			return c, blame("lease", "is %q; give NAMESPACE/NAME, or none", lease)
		}
	}
	for name, choices := range map[string][]string{
		"tie":        {string(tieHolder), string(tieOldest), string(tieNobody)},
		"finalizers": {"true", "false"},
	} {
		if !slices.Contains(choices, setting(name)) {
			return c, blame(name, "is %q; give one of: %s", setting(name), strings.Join(choices, ", "))
		}
	}
	c.tie = tie(setting("tie"))
	c.protocol, err = readProtocol(setting)
	return c, err
}

func checkTarget(timing func(string) time.Duration, setting func(string) string) (string, error) {
	_, err := readConfig(timing, setting)
	wrong, _ := errors.AsType[settingError](err)
	return wrong.setting, err
}
