package consumers

import (
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func keysStaySecret(h *history.History) (j harness.Judgement) {
	var credentials []credential
	for _, e := range history.All[edit](h) {
		credentials = append(credentials, e.Value.Credentials...)
	}
	if len(credentials) == 0 {
		return j
	}
	// Longest first, since one word can be the end of another.
	slices.SortStableFunc(credentials, func(a, b credential) int { return len(b.Word) - len(a.Word) })

	// A replacer looks for all of its strings in one pass.
	var secrets []string
	for _, c := range credentials {
		secrets = append(secrets, c.key(), "", c.secret(), "")
	}
	censor := strings.NewReplacer(secrets...)

	leaky := map[string]bool{}
	search := func(kind, place, text string, e history.Event) {
		j.Evidence++
		if leaky[place] || censor.Replace(text) == text {
			return
		}
		i := slices.IndexFunc(credentials, func(c credential) bool {
			return strings.Contains(text, c.key()) || strings.Contains(text, c.secret())
		})
		leaky[place] = true
		e.Text = text
		j.ViolateAs(kind, []history.Event{e}, "%s gives away the key %q", place, credentials[i].Word)
	}
	for _, c := range history.All[consumer](h) {
		if c.Value.Status != "" {
			search("in a status", "the status of "+c.Value.Ref.String(), c.Value.Status, c.Event)
		}
	}
	for _, n := range history.All[notice](h) {
		search("in an event", "an event on "+n.Value.Object, n.Text, n.Event)
	}
	for _, line := range history.All[history.Log](h) {
		search("in a log", "the log of "+line.Lane, string(line.Value), line.Event)
	}
	return j
}
