package configdeferral

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

const (
	oldOS   = "15.0.0-kvm-amd64"
	newOS   = "16.0.0-kvm-amd64"
	otherOS = "16.0.0-k-amd64"
)

// story writes a small history. Each app in it has one volume, of its own name.
type story struct {
	history.History
	now           time.Duration
	desired       config
	hash, receipt string
	os            string
	boots, faults int
}

// newStory begins with a device that runs db and has said so.
func newStory() *story {
	s := &story{os: oldOS}
	s.add(terms{QuietPolls: 3, VolumesDir: "volumes"})
	return s.boot("first").want("", "db").polls(2).sees("db").says(report{}, "db")
}

func (s *story) add(r history.Record) *story {
	s.now += time.Millisecond
	s.Add(s.now, deviceRole, r)
	return s
}

func appsNamed(names []string) []app {
	var apps []app
	for _, name := range names {
		apps = append(apps, app{Name: name, Version: "1"})
	}
	return apps
}

func (s *story) want(os string, apps ...string) *story {
	generation := s.desired.Generation + 1
	s.desired = config{Generation: generation, Hash: fmt.Sprint("h", generation), BaseOS: os, Apps: appsNamed(apps), Volumes: apps}
	return s.add(s.desired)
}

// lostPolls reach the controller, but their replies never reach the device.
func (s *story) lostPolls(n int) *story {
	for range n {
		s.add(poll{Boot: fmt.Sprint(s.boots), Hash: s.hash, Ack: s.receipt, Receipt: (s.now + time.Millisecond).String(), Generation: s.desired.Generation})
	}
	return s
}

func (s *story) polls(n int) *story {
	for range n {
		s.lostPolls(1)
		s.hash, s.receipt = s.desired.Hash, s.now.String()
	}
	return s
}

func (s *story) sees(apps ...string) *story { return s.seesApart(apps, apps...) }

func (s *story) seesApart(apps []string, volumes ...string) *story {
	seen := sight{Began: s.now, Ready: true, Apps: appsNamed(apps), Volumes: map[string]string{}, OS: s.os}
	for _, name := range volumes {
		seen.Volumes[name] = "data"
	}
	return s.add(seen)
}

func (s *story) says(r report, apps ...string) *story {
	r.Apps, r.Volumes = appsNamed(apps), apps
	if r.OS.Version == "" {
		r.OS.Version = s.os
	}
	return s.add(r)
}

func (s *story) saysUpdate(state, reason string, apps ...string) *story {
	return s.says(report{OS: osStatus{Update: update{Version: s.desired.BaseOS, State: state, Reason: reason}}}, apps...)
}

func (s *story) runs(os string) *story {
	s.os = os
	return s
}

func (s *story) boot(reason string) *story {
	s.boots++
	s.hash, s.receipt = "", ""
	return s.add(history.Start{BootID: fmt.Sprint(s.boots), Reason: reason})
}

func (s *story) begin(f history.Fault) *story {
	s.faults++
	f.ID, f.Node, f.Stage = s.faults, cmp.Or(f.Node, deviceRole), cmp.Or(f.Stage, history.Bit)
	return s.add(f)
}

func (s *story) fault(verb string, paths ...string) *story {
	return s.begin(history.Fault{Verb: verb, Paths: paths}).heal()
}

// misses adds a fault that never bites, and stays in force.
func (s *story) misses(verb, link string) *story {
	return s.begin(history.Fault{Verb: verb, Link: link, Stage: history.Injected})
}

// rebootsInto is a fault that ends the boot, and the next boot as far as its first sight.
func (s *story) rebootsInto(os string, apps ...string) *story {
	return s.begin(history.Fault{Verb: "reboot"}).boot("reboot").heal().runs(os).polls(2).sees(apps...)
}

// movesTo is a reboot that the device asks for, as far as its first sight.
func (s *story) movesTo(os string, apps ...string) *story {
	return s.exit().boot("requested").runs(os).polls(2).sees(apps...)
}

func (s *story) cutOff() *story { return s.begin(history.Fault{Verb: "partition", Link: link}) }

// heal ends the fault that began last.
func (s *story) heal() *story { return s.add(history.Fault{ID: s.faults, Stage: history.Healed}) }

func (s *story) exit() *story { return s.add(history.Exit{}) }

func (s *story) wait(d time.Duration) *story {
	s.now += d
	return s
}

func (s *story) audit() *story { return s.add(audited{Ending: quiet}) }

func (s *story) settle() *story { return s.add(settled{Began: s.now + time.Nanosecond}) }

type stories map[string]*story

// judge checks that each story gets the verdict under which it is listed.
func judge(t *testing.T, check func(*timeline, *harness.Judgement), held, violated, noEvidence stories) {
	for want, group := range map[string]stories{"held": held, "violated": violated, "no evidence": noEvidence} {
		for name, s := range group {
			t.Run(want+"/"+name, func(t *testing.T) {
				j := onTimeline(check)(&s.History)
				require.NoError(t, s.Err())
				got := "no evidence"
				if len(j.Violations) > 0 {
					got = "violated"
					require.NotEmpty(t, j.Violations[0].Proof)
				} else if j.Evidence > 0 {
					got = "held"
				}
				require.Equal(t, want, got, "%+v", j)
			})
		}
	}
}
