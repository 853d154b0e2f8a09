package cache

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

var kubelet = scope{Client: "kubelet", Resource: nodes}

func at(name string, version uint64) object {
	return object{Name: name, UID: "uid-" + name, Version: version, Digest: "real"}
}

// A story writes a small history, a second for each record.
type story struct {
	history.History
	now    time.Duration
	faults int
	stage  string
}

// begin starts a story with a running cache, and a and b on the API server at versions 1 and 2.
func begin() *story {
	return new(story).add(gap{Resource: nodes}).add(history.Start{}).holds(at("a", 1)).holds(at("b", 2))
}

func (s *story) add(r history.Record) *story {
	s.now += time.Second
	s.Add(s.now, "", r)
	return s
}

func (s *story) holds(o object) *story { return s.add(truth{Resource: nodes, Object: o}) }

func (s *story) deletes(o object) *story {
	return s.add(truth{Resource: nodes, Object: o, Deleted: true})
}

func (s *story) event(kind string, o object) *story {
	return s.add(event{Scope: kubelet.named(o.Name), Type: kind, Object: o, Opened: s.now})
}

func (s *story) changes(o object) *story { return s.holds(o).event("MODIFIED", o) }
func (s *story) quiet() *story           { return s.add(quiet{Since: s.now}) }

func (s *story) inject(verb string) *story {
	s.faults++
	return s.add(history.Fault{ID: s.faults, Verb: verb, Stage: history.Bit})
}

func (s *story) fault(verb string) *story {
	return s.inject(verb).end(verb)
}

// tamper removes or truncates files, or finds none.
func (s *story) tamper(verb string, paths ...string) *story {
	s.set(verb)
	if len(paths) > 0 {
		s.add(history.Fault{ID: s.faults, Verb: verb, Stage: history.Bit, Paths: paths})
	}
	return s.end(verb)
}

// fails makes one operation on a file fail, by a fault that stays in force.
func (s *story) fails(file string) *story {
	s.set("fail-disk")
	return s.add(history.Fault{ID: s.faults, Verb: "fail-disk", Stage: history.Bit, Paths: []string{file}})
}

// set injects a fault that has yet to bite.
func (s *story) set(verb string) *story {
	s.faults++
	return s.add(history.Fault{ID: s.faults, Verb: verb, Stage: history.Injected})
}

func (s *story) end(verb string) *story {
	return s.add(history.Fault{ID: s.faults, Verb: verb, Stage: history.Healed})
}

func (s *story) cut() *story { return s.inject("partition").add(noticed{}) }

func (s *story) audit() *story {
	s.stage = beforeRestart
	return s.quiet().cut()
}

func (s *story) restart() *story {
	if s.stage != "" {
		s.stage = afterRestart
	}
	return s.add(history.Start{}).add(noticed{})
}

func (s *story) reply(verb, name string, status int, version uint64, objects ...object) *story {
	return s.add(reply{
		Scope: kubelet.named(name), Verb: verb, Began: s.now + time.Millisecond, Stage: s.stage,
		Status: status, Version: version, Objects: objects,
	})
}

func (s *story) get(o object) *story { return s.reply(verbGet, o.Name, http.StatusOK, 0, o) }

func (s *story) miss(name string) *story { return s.reply(verbGet, name, http.StatusNotFound, 0) }

func (s *story) list(version uint64, objects ...object) *story {
	return s.add(listing{kubelet}).reply(verbList, "", http.StatusOK, version, objects...)
}

type outcome string

const (
	held       outcome = "held"
	violated   outcome = "violated"
	noEvidence outcome = "no evidence"
)

func (s *story) judge(t *testing.T, name string) outcome {
	t.Helper()
	i := slices.IndexFunc(invariants, func(inv harness.Invariant) bool { return inv.Name == name })
	j := invariants[i].Check(&s.History)
	require.NoError(t, s.Err())
	switch {
	case len(j.Violations) > 0:
		require.NotEmpty(t, j.Violations[0].Proof)
		return violated
	case j.Evidence > 0:
		return held
	}
	return noEvidence
}

type cases map[string]struct {
	want  outcome
	story *story
}

func (all cases) run(t *testing.T, invariant string) {
	for name, c := range all {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, c.story.judge(t, invariant)) })
	}
}
