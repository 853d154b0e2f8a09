package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/plain"
)

// A timeline is what the page's script draws, less the events. Times are in seconds.
type timeline struct {
	Lanes  []lane   `json:"lanes"`
	Kinds  []string `json:"kinds"`
	Bands  []band   `json:"bands"`
	Proofs [][]mark `json:"proofs"`

	laneIndex, kindIndex map[string]int
}

type lane struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

// A band is a fault. To is nil if it never healed.
type band struct {
	Lane  int      `json:"lane"`
	Label string   `json:"label"`
	From  float64  `json:"from"`
	To    *float64 `json:"to"`
	Bit   bool     `json:"bit"`
	Event int      `json:"event"`
}

// A mark is one observation of a proof. Event is -1 if the history lacks it.
type mark struct {
	Lane  int     `json:"lane"`
	At    float64 `json:"at"`
	Event int     `json:"event"`
}

// writeTimeline writes the script's data, an event at a time. The JSON encoder
// escapes "<", so no text can end the element.
func writeTimeline(w *bufio.Writer, r *judge.Result, h *history.History) error {
	t := timeline{laneIndex: map[string]int{}, kindIndex: map[string]int{}}
	encoder := json.NewEncoder(w)
	// A failed write sticks to w, and the next Encode or Flush reports it.
	_, _ = w.WriteString(`<script type="application/json" id="events">[`)
	for i, e := range h.Events {
		if i > 0 {
			_ = w.WriteByte(',')
		}
		row := []any{e.At.Seconds(), t.lane(e), t.kind(e.Kind), plain.Lines(e.Text)}
		// A record that is only text would say the same twice.
		if len(e.Data) > len("{}") && e.Data[0] != '"' {
			row = append(row, string(e.Data))
		}
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	for _, span := range h.Faults() {
		t.addBand(span, h)
	}
	for _, f := range r.Findings {
		marks := []mark{}
		for _, e := range f.Proof {
			marks = append(marks, mark{t.lane(e), e.At.Seconds(), find(h, e)})
		}
		t.Proofs = append(t.Proofs, marks)
	}
	_, _ = w.WriteString("]</script>\n" + `<script type="application/json" id="outline">`)
	if err := encoder.Encode(t); err != nil {
		return err
	}
	_, err := w.WriteString("</script>\n")
	return err
}

// roles tells what a lane is from the kinds of event in it.
var roles = map[string]string{
	history.Setup.Kind(): "run", history.Step{}.Kind(): "run", history.End{}.Kind(): "run",
	history.Start{}.Kind(): "node", history.Log("").Kind(): "node",
	history.Request{}.Kind(): "link",
}

func (t *timeline) lane(e history.Event) int {
	i, ok := t.laneIndex[e.Lane]
	if !ok {
		i = len(t.Lanes)
		t.laneIndex[e.Lane] = i
		t.Lanes = append(t.Lanes, lane{Name: plain.Line(e.Lane)})
	}
	t.Lanes[i].Role = cmp.Or(t.Lanes[i].Role, roles[e.Kind])
	return i
}

func (t *timeline) kind(name string) int {
	i, ok := t.kindIndex[name]
	if !ok {
		i = len(t.Kinds)
		t.kindIndex[name] = i
		t.Kinds = append(t.Kinds, plain.Line(name))
	}
	return i
}

func (t *timeline) addBand(s history.Span, h *history.History) {
	b := band{Lane: t.lane(s.Event), Label: s.Verb, From: s.From.Seconds(), Bit: s.Bit, Event: find(h, s.Event)}
	if s.Mode != "" && s.Mode != s.Verb {
		b.Label += " (" + s.Mode + ")"
	}
	switch {
	case s.From == history.Never:
		b.From = s.Event.At.Seconds()
		b.Label += ", never fired"
	case !s.Bit:
		b.Label += ", did not bite"
	}
	if s.To != history.Never {
		b.To = new(s.To.Seconds())
	}
	b.Label = plain.Line(strings.TrimSpace(b.Label))
	t.Bands = append(t.Bands, b)

	role := "cluster"
	if s.Link != "" {
		role = "link"
	} else if s.Node != "" {
		role = "node"
	}
	t.Lanes[b.Lane].Role = cmp.Or(t.Lanes[b.Lane].Role, role)
}

// maxTies bounds the search among events of one instant.
const maxTies = 1000

// find returns the index of an event, or -1. An invariant may have reworded it.
func find(h *history.History, e history.Event) int {
	first, _ := slices.BinarySearchFunc(h.Events, e.At, func(x history.Event, at time.Duration) int { return cmp.Compare(x.At, at) })
	found := -1
	for i := first; i < min(len(h.Events), first+maxTies) && h.Events[i].At == e.At; i++ {
		switch x := h.Events[i]; {
		case x.Lane != e.Lane || x.Kind != e.Kind:
		case x.Text == e.Text:
			return i
		case found < 0:
			found = i
		}
	}
	return found
}
