package report

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

type pageView struct {
	frame
	*judge.Result
	Events int
	// LongCause is the cause, unless the verdict's sentence has said all of it.
	LongCause string
	// Story tells of the first group.
	Story  []string
	Groups []*findingGroup
}

// A findingGroup is the findings of one signature.
type findingGroup struct {
	Signature string
	// KnownReason is set if the target lists it.
	KnownReason string
	Findings    []findingView
}

type findingView struct {
	judge.Finding
	// Index is its place among the result's findings, by which the script knows it.
	Index int
}

// Page writes report.html: one file that needs no other and no network. Its
// time and size are linear in the history.
func Page(w io.Writer, r *judge.Result, h *history.History) error {
	view := pageView{frame: pageFrame(), Result: r, Events: len(h.Events), Groups: groupFindings(r)}
	if !strings.Contains(sentence(r), r.Cause) {
		view.LongCause = r.Cause
	}
	if len(view.Groups) > 0 {
		view.Story = story(view.Groups[0].Findings[0].Finding, h)
	}
	out := bufio.NewWriterSize(w, 1<<16)
	if err := templates().ExecuteTemplate(out, "page-start", view); err != nil {
		return err
	}
	if err := writeTimeline(out, r, h); err != nil {
		return err
	}
	if err := templates().ExecuteTemplate(out, "page-end", view); err != nil {
		return err
	}
	return out.Flush()
}

// groupFindings puts the signatures that are not known to fail first.
func groupFindings(r *judge.Result) []*findingGroup {
	var groups []*findingGroup
	for _, listed := range []bool{false, true} {
		for i, f := range r.Findings {
			signature := cmp.Or(f.Signature, f.Invariant)
			if r.Knows(signature) != listed {
				continue
			}
			at := slices.IndexFunc(groups, func(g *findingGroup) bool { return g.Signature == signature })
			if at < 0 {
				at = len(groups)
				groups = append(groups, &findingGroup{Signature: signature, KnownReason: r.Reason(signature)})
			}
			groups[at].Findings = append(groups[at].Findings, findingView{f, i})
		}
	}
	return groups
}
