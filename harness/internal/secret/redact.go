package secret

import (
	"encoding/json"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/outfile"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

var (
	// jsonString takes the colon after a key too.
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)
	fieldName  = regexp.MustCompile(`^"[A-Za-z]+":$`)
)

// Event redacts an event's text, and every text in its data but the names of fields.
func (s *Set) Event(e history.Event) history.Event {
	if s.Empty() {
		return e
	}
	if step, args := stepOf(e); args != nil && scenario.Redact(args) {
		step.Args = args.Flow()
		e = new(history.History).Add(e.At, e.Lane, step)
	}
	e.Text = s.Text(e.Text)
	e.Data = jsonString.ReplaceAllFunc(e.Data, func(literal []byte) []byte {
		end := len(literal)
		if literal[end-1] == ':' {
			end--
		}
		var text string
		if fieldName.Match(literal) || json.Unmarshal(literal[:end], &text) != nil {
			return literal
		}
		if shown := s.Text(text); shown != text {
			redacted, _ := json.Marshal(shown) // A string always encodes.
			return append(redacted, literal[end:]...)
		}
		return literal
	})
	return e
}

// AddSteps adds the Secrets that a saved history spells out in its steps, as version 1 may.
func (s *Set) AddSteps(h *history.History) {
	for _, e := range h.Events {
		if _, args := stepOf(e); args != nil {
			s.AddData(args)
		}
	}
}

// stepOf returns no arguments for an event that is not a step.
func stepOf(e history.Event) (step history.Step, args *yamlfile.Node) {
	if e.Kind != step.Kind() || json.Unmarshal(e.Data, &step) != nil {
		return step, nil
	}
	f, err := yamlfile.Parse("", []byte(step.Args), scenario.Version)
	if err != nil {
		return step, nil
	}
	return step, f.Root
}

// History returns a redacted copy, or h itself if there is nothing to hide.
func (s *Set) History(h *history.History) *history.History {
	if s.Empty() {
		return h
	}
	return &history.History{Events: s.events(h.Events)}
}

func (s *Set) events(events []history.Event) []history.Event {
	events = slices.Clone(events)
	for i, e := range events {
		events[i] = s.Event(e)
	}
	return events
}

// Result redacts the texts of a result that come from its history.
func (s *Set) Result(r *judge.Result) {
	r.Cause, r.Findings = s.Text(r.Cause), slices.Clone(r.Findings)
	for i, f := range r.Findings {
		r.Findings[i].Summary, r.Findings[i].Proof = s.Text(f.Summary), s.events(f.Proof)
		if invariant, words, ok := strings.Cut(f.Signature, "/"); ok {
			r.Findings[i].Signature = invariant + "/" + s.Text(words)
		}
	}
}

// Scenario returns a copy that is fit to show, and may be unfit to run, or sc itself if there is nothing to hide.
func (s *Set) Scenario(sc *scenario.Scenario) *scenario.Scenario {
	if s.Empty() {
		return sc
	}
	shown := *sc
	shown.Summary, shown.Steps = s.Text(sc.Summary), slices.Clone(sc.Steps)
	shown.Options = maps.Clone(sc.Options)
	for name, value := range sc.Options {
		shown.Options[name] = s.Text(value)
	}
	for i, line := range sc.Steps {
		args := yamlfile.Encode(line.Step)
		scenario.Redact(args)
		for scalar := range args.Scalars() {
			// A value that the format itself offers gives nothing away.
			if scalar.Kind == yamlfile.Text && scalar.Tag.Get("enum")+scalar.Tag.Get("refers") == "" {
				scalar.Text = s.Text(scalar.Text)
			}
		}
		shown.Steps[i].Step, _ = yamlfile.DecodeLike(line.Step, args)
		shown.Steps[i].Note = s.Text(line.Note)
	}
	return &shown
}

// Mode returns that of a file which holds the scenario whole, for a replay.
func (s *Set) Mode(sc *scenario.Scenario) fs.FileMode {
	if s.Empty() || slices.Equal(scenario.Format(sc), scenario.Format(s.Scenario(sc))) {
		return outfile.Public
	}
	return outfile.Private
}
