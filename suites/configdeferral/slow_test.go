package configdeferral

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/history"
)

func TestAWaitEnds(t *testing.T) {
	b := bounds{
		calm: 2 * time.Second, patience: 30 * time.Second, silence: time.Minute, trial: 90 * time.Second,
		quietPolls: 10, maxPolls: 200,
	}
	right := view{whole: true, sight: sight{Ready: true}}
	wrong, onTrial := right, right
	wrong.desired.Volumes = []string{"db.1"}
	onTrial.report.OS.Update = update{Version: newOS, State: "trial"}
	after := func(v view, seconds, polls int) view {
		v.at, v.answered, v.unchanged = time.Duration(seconds)*time.Second, polls, polls
		v.heard = v.at
		return v
	}
	changing := func(v view) view {
		v.changed, v.unchanged = v.at, 0
		return v
	}
	for name, c := range map[string]struct {
		view view
		want ending
	}{
		"right, for too short a time":  {after(right, 1, 50), ""},
		"right, for too few polls":     {after(right, 9, 2), ""},
		"right, and lasting":           {after(right, 2, 3), quiet},
		"wrong, through many polls":    {after(wrong, 29, 900), ""},
		"wrong, through much time":     {after(wrong, 80, 9), ""},
		"wrong, through both":          {after(wrong, 30, 10), quiet},
		"making slow progress":         {changing(after(wrong, 100, 900)), ""},
		"never done":                   {changing(after(wrong, 120, 900)), restless},
		"on a long trial":              {after(onTrial, 89, 900), ""},
		"on a longer one":              {after(onTrial, 90, 900), updating},
		"on the second of two":         {changing(after(onTrial, 100, 900)), ""},
		"backing off":                  {view{at: 59 * time.Second}, ""},
		"polled, and then fell silent": {view{at: 70 * time.Second, heard: 10 * time.Second, answered: 5}, silent},
	} {
		assert.Equal(t, c.want, b.ending(c.view, 0), name)
	}
}

func TestSlowWorkIsNotYetAFault(t *testing.T) {
	patient := func() *story { return newStory().add(terms{QuietPolls: 3, Patience: 30 * time.Second}) }
	heldBack := func(d time.Duration) *story { return patient().want("").sees("db").polls(9).wait(d).sees("db").audit() }
	judge(t, deferralIsReported, stories{"debounced": heldBack(5 * time.Second)},
		stories{"for good": heldBack(time.Minute)}, nil)

	booted := func(d time.Duration) *story { return patient().cutOff().boot("reboot").sees().wait(d).sees() }
	judge(t, bootsOffline,
		stories{"late": booted(5 * time.Second).sees("db")},
		stories{"never": booted(time.Minute)},
		stories{"not waited for": booted(5 * time.Second)})
}

func TestAnUpdateThatOutlastsTheAuditIsComparedWithAnother(t *testing.T) {
	outlasts := func(s *story) *story {
		return s.saysUpdate("trial", "").wait(time.Minute).add(audited{Ending: updating})
	}
	looping := onTrial()
	for range loopBoots {
		looping.movesTo(newOS)
	}
	judge(t, updateCompletes, nil, stories{
		"the other is quick":  outlasts(onTrial()).add(rehearsal{Committed: true, Took: time.Second}),
		"it reboots for ever": outlasts(looping),
	}, stories{
		"the other is slow":      outlasts(onTrial()).add(rehearsal{Committed: true, Took: 40 * time.Second}),
		"the other does not end": outlasts(onTrial()).add(rehearsal{Took: 30 * time.Second}),
	})
}

func TestATrialWhoseReportsWereRefusedIsComparedWithAnother(t *testing.T) {
	muted := func(meanwhile func(*story) *story) *story {
		s := onTrial().begin(history.Fault{Verb: "fail-request", Link: link}).
			add(history.Request{Path: "/report", Status: 503})
		for range 30 {
			s.wait(time.Second).polls(1)
		}
		return meanwhile(s).rebootsInto(oldOS).blames("trial-interrupted")
	}
	undisturbed := func(s *story) *story { return s }
	short := rehearsal{Committed: true, Contact: stretch{10, 10 * time.Second}}
	unheard := rehearsal{Muted: true, Committed: true}
	judge(t, updateCompletes, stories{
		"its trial is longer": muted(undisturbed).add(rehearsal{Contact: stretch{31, 31 * time.Second}}),
		"its trial is about as long": muted(undisturbed).
			add(rehearsal{Committed: true, Contact: stretch{26, 26 * time.Second}}).add(unheard),
		"it waits to be heard": muted(undisturbed).add(short).add(rehearsal{Muted: true}),
		"its disk failed too":  muted(func(s *story) *story { return s.fault("fail-disk") }).add(short).add(unheard),
	}, stories{
		"its trial was long over": muted(undisturbed).add(short).add(unheard),
	}, nil)
	j := onTimeline(updateCompletes)(&muted(undisturbed).add(short).add(unheard).History)
	assert.Equal(t, "unreported commit undone", j.Violations[0].Signature)
}
