package configdeferral

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// A stretch is a length of contact with the controller, in both of the units that an agent may count its trial in.
type stretch struct {
	Polls int           `json:"polls"`
	Time  time.Duration `json:"time"`
}

// withMargin allows for the differences between two trials of one agent.
func (s stretch) withMargin() stretch { return stretch{s.Polls*5/4 + 2, s.Time*5/4 + lookInterval} }

func (s stretch) within(other stretch) bool { return s.Polls <= other.Polls && s.Time <= other.Time }

// A rehearsal is an update that the audit orders, to learn how long the agent's trial is.
type rehearsal struct {
	// Muted is set if the request that a trial of the scenario had refused was refused here too, for longer than a
	// trial takes. Committed then tells of the first report that got through.
	Muted     bool `json:"muted,omitempty"`
	Committed bool `json:"committed"`
	// Contact lasted from the new OS's first poll to that report, or until the audit had seen enough.
	Contact stretch `json:"contact"`
	// Took is the time from the order to then.
	Took time.Duration `json:"took"`
}

func (rehearsal) Kind() string { return "configdeferral.rehearsal" }

func (r rehearsal) String() string {
	update, state := "an update that the audit ordered", "not committed"
	if r.Muted {
		update += ", with its reports refused,"
	}
	if r.Committed {
		state = "committed"
	}
	return fmt.Sprintf("%s was %s after %d polls and %.1fs", update, state, r.Contact.Polls, r.Contact.Time.Seconds())
}

// outran reports whether the whole update took at most half the time for which another stood still.
func (r rehearsal) outran(stuck time.Duration) bool { return r.Committed && 2*r.Took <= stuck }

// commitsWithin returns a rehearsal which shows that the agent's trial is clearly shorter than s, or the zero event.
func (t *timeline) commitsWithin(s stretch) history.Event {
	for _, r := range t.rehearsals {
		if r.Value.Committed && !r.Value.Muted && r.Value.Contact.withMargin().within(s) {
			return r.Event
		}
	}
	return history.Event{}
}

// measureTrial rehearses an update if the verdict depends on the length of the agent's trial.
func (d *driver) measureTrial(ctx context.Context, t *timeline) error {
	if t.final != nil && t.final.ending == updating {
		return d.rehearseStuck(ctx, t)
	}
	var longest mutedTrial
	for _, f := range t.fallbacks() {
		if muted, ok := t.mutedTrial(f); ok && muted.Polls > longest.Polls && t.wasCommitted(f).Kind == "" {
			longest = muted
		}
	}
	if longest.Polls <= calmPolls {
		return nil
	}
	// A stall of the machine can only lengthen a trial, so one with few polls in much time is measured again.
	for range 3 {
		r, err := d.rehearse(ctx, longest.stretch, nil)
		needs := r.Contact.withMargin()
		if err != nil || !r.Committed || needs.Polls > longest.Polls {
			return err
		}
		if needs.within(longest.stretch) {
			// An agent may rightly stay on trial until a report has got through.
			_, err = d.rehearse(ctx, needs.withMargin(), &longest.refused)
			return err
		}
	}
	return nil
}

// rehearseStuck tells an update that will never end from one that is only long, by another after a reboot.
func (d *driver) rehearseStuck(ctx context.Context, t *timeline) error {
	if err := d.world.Do(ctx, step.Reboot{Node: deviceRole}); err != nil {
		return err
	}
	if err := d.awaitBoot(ctx, AwaitBoot{}); err != nil {
		return err
	}
	stuck := t.stuckFor(*t.final)
	r, err := d.rehearse(ctx, stretch{Time: stuck / 2}, nil)
	if err != nil || r.outran(stuck) {
		return err
	}
	return fmt.Errorf("the update to %s has not ended in %s, and another is as slow; shorten the agent's trial, "+
		"or raise the timing trial", t.final.report.Value.OS.Update.Version, d.trial)
}

// rehearse orders a new version and follows its trial for a stretch.
// It has the request refused meanwhile, if given one.
func (d *driver) rehearse(ctx context.Context, enough stretch, refused *history.Request) (r rehearsal, err error) {
	version := rehearsalVersion(d.world.History())
	mute := step.FailRequest{Name: "rehearsal", Status: http.StatusServiceUnavailable, Times: math.MaxInt32}
	if r.Muted = refused != nil; r.Muted {
		mute.RequestMatch = step.RequestMatch{Link: link, Method: refused.Method, Path: refused.Path}
		mute.Status = cmp.Or(refused.Status, mute.Status)
		if err := d.world.Do(ctx, mute); err != nil {
			return r, err
		}
	}
	ordered := d.world.Now()
	if err := d.updateOS(ctx, UpdateOS{Version: version}); err != nil {
		return r, err
	}
	if err := d.awaitOS(ctx, AwaitOS{Version: version}); err != nil {
		return r, fmt.Errorf("measuring the agent's trial: %w", err)
	}
	booted := d.world.Now()
	tells := func(u update) bool { return u.Version == version && (r.Muted || !u.underWay()) }
	_, err = d.awaitView(ctx, "the end of a trial", func(v view) bool {
		return tells(v.report.OS.Update) || enough.within(stretch{v.answered, v.at - booted})
	})
	if err == nil && r.Muted {
		if err = d.world.Do(ctx, step.Release{Name: mute.Name}); err == nil {
			err = d.await(ctx, "a report of the trial", func(v view) bool { return tells(v.report.OS.Update) })
		}
	}
	if err != nil {
		return r, fmt.Errorf("measuring the agent's trial: %w", err)
	}

	t, end := index(d.world.History()), d.world.Now()
	if i := slices.IndexFunc(t.reports, func(e history.Entry[report]) bool { return tells(e.Value.OS.Update) }); i >= 0 {
		r.Committed, end = t.reports[i].Value.OS.Update.State == "committed", t.reports[i].At
	}
	r.Contact, r.Took = t.contactIn(latest(t.starts, booted).At, end), end-ordered
	d.world.Record(deviceRole, r)
	return r, nil
}

// rehearsalVersion returns a new release of the flavour that runs, which no volume keeps out.
func rehearsalVersion(h *history.History) string {
	t := index(h)
	desired, like := latest(t.configs, history.Never).Value, t.osSeen(0, history.Never)
	if flavour(like) == "" {
		like = desired.BaseOS
	}
	parts := strings.Split(like, "-")
	return fmt.Sprintf("999.%d.0-%s-%s", desired.Generation, flavour(like), parts[len(parts)-1])
}
