package configdeferral

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// terms are the target's settings that judging needs, since it has only the history.
type terms struct {
	QuietPolls int           `json:"quietPolls"`
	Patience   time.Duration `json:"patience,omitempty"`
	// VolumesDir is relative to its disk, as the paths of a disk fault are.
	VolumesDir  string `json:"volumesDir"`
	VolumeEntry layout `json:"volumeEntry,omitempty"`
}

// sight is what really ran and was stored on the device, at some time between Began and its event.
// The controller's journal is read after the device and recorded first, so whatever was sent to
// the device and could explain a sight stands before it in the history.
type sight struct {
	Began time.Duration `json:"began"`
	// Ready is set if the device had finished booting before the look, and was still up after it.
	Ready bool `json:"ready"`
	// Blind is set if the journal could not be read.
	Blind bool  `json:"blind,omitempty"`
	Apps  []app `json:"apps,omitempty"`
	// Volumes maps each name to a digest of its data, which is empty if it has none.
	Volumes map[string]string `json:"volumes,omitempty"`
	OS      string            `json:"os"`
}

// gap says that records of the journal may have been lost, so that any config up to
// Generation may have been sent.
type gap struct {
	Generation int64 `json:"generation"`
}

// failedEdit is an edit that the controller did not acknowledge. The journal shows whether it landed.
type failedEdit struct {
	Cause string `json:"cause"`
}

// ending is how the audit's wait ended.
type ending string

const (
	quiet    ending = "quiet"
	restless ending = "still changing"
	silent   ending = "silent"
	updating ending = "still updating"
)

// audited closes the audit's wait. The config, sight and report before it are the final ones.
type audited struct {
	Ending ending `json:"ending"`
	Polls  int    `json:"polls"`
}

// settled closes a settle that found the device quiet.
type settled struct {
	Began time.Duration `json:"began"`
	Polls int           `json:"polls"`
}

func (terms) Kind() string      { return "configdeferral.terms" }
func (sight) Kind() string      { return "configdeferral.sight" }
func (gap) Kind() string        { return "configdeferral.gap" }
func (failedEdit) Kind() string { return "configdeferral.failed-edit" }
func (audited) Kind() string    { return "configdeferral.audited" }
func (settled) Kind() string    { return "configdeferral.settled" }

func (t terms) String() string {
	return fmt.Sprintf("what is wrong is final after %d answered polls and %s with no change", t.QuietPolls, t.Patience)
}

func (s sight) String() string {
	text := "has " + inventory(s.Apps, s.volumeNames(), s.OS)
	if !s.Ready {
		text += " (not ready)"
	}
	return text
}

func (gap) String() string          { return "records of the controller's journal may have been lost" }
func (f failedEdit) String() string { return "edit not acknowledged: " + f.Cause }

func (a audited) String() string {
	return fmt.Sprintf("the device is %s, %d answered polls after the last fault and edit", a.Ending, a.Polls)
}

func (s settled) String() string { return audited{Ending: quiet, Polls: s.Polls}.String() }

func (s sight) volumeNames() []string { return slices.Sorted(maps.Keys(s.Volumes)) }

func (s sight) same(other sight) bool {
	return s.Ready == other.Ready && s.Blind == other.Blind && s.OS == other.OS &&
		slices.Equal(versions(s.Apps), versions(other.Apps)) && maps.Equal(s.Volumes, other.Volumes)
}
