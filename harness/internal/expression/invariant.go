package expression

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/types"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/step"
)

// Invariants returns one for each rule, in the order of their names.
func Invariants(rules map[string]judge.Rule) (all []judge.Invariant) {
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		r := rules[name]
		reads := slices.Compact(slices.Sorted(slices.Values(append([]string{r.Each}, r.With...))))
		all = append(all, judge.Invariant{Name: name, Doc: r.Doc, Reads: reads, Check: func(h *history.History) judge.Judgement {
			c := &check{Rule: r, reads: reads, reported: map[types.UID]bool{}}
			c.fail(c.run(h))
			return c.Judgement
		}})
	}
	return all
}

// A check is one rule's pass over one history.
type check struct {
	judge.Rule
	judge.Judgement
	reads       []string
	where, must cel.Program
	reported    map[types.UID]bool
}

func (c *check) fail(err error) { c.Err = cmp.Or(c.Err, err) }

func (c *check) run(h *history.History) (err error) {
	if c.where, err = Compile(cmp.Or(c.Where, "true"), c.With); err != nil {
		return err
	}
	if c.must, err = Compile(cmp.Or(c.Always, c.OnceQuiet), c.With); err != nil {
		return err
	}
	streams, err := streamsOf(h, c.reads)
	if err != nil {
		return err
	}
	checkpoints := history.All[history.Checkpoint](h)
	drifting := drifts(h, checkpoints)
	for _, o := range overlaps(streams, c.reads) {
		if c.Always != "" {
			for st, change := range o.states(o.from, o.to) {
				if change == nil || !drifting(change.event.At) {
					c.always(st, change)
				}
			}
		}
		for _, e := range checkpoints {
			if e.Value.Quiet && o.reaches(e.Event) && (c.Always == "" || drifting(e.At)) {
				for st := range o.states(e.Value.Revision, e.Value.Revision) {
					c.judge(st, st.list(c.Each), "once quiet", e.Event)
				}
			}
		}
	}
	// A run must not pass on what it never recorded.
	for _, resource := range c.reads {
		missed := func(e history.Entry[history.Checkpoint]) bool {
			return !slices.ContainsFunc(streams[resource], func(s *stream) bool { return slices.Contains(s.checkpoints, e.At) })
		}
		if len(streams[resource]) == 0 || slices.ContainsFunc(checkpoints, missed) {
			return fmt.Errorf("the run has no whole record of %s; "+
				"see that the cluster serves them, and run it again with this target", resource)
		}
	}
	return nil
}

// drifts returns whether a time lies between a fault that changed objects behind the program's back and the next
// quiet. No program could keep a rule in that time.
func drifts(h *history.History, checkpoints []history.Entry[history.Checkpoint]) func(time.Duration) bool {
	spans := slices.DeleteFunc(h.Faults(), func(f history.Span) bool {
		return !f.Bit || !faults.Has(f, step.DeletesObjects|step.EditsObjects)
	})
	for i, f := range spans {
		spans[i].To = history.Never
		for _, e := range checkpoints {
			if e.Value.Quiet && e.At > f.From {
				spans[i].To = min(spans[i].To, e.At)
			}
		}
	}
	return func(at time.Duration) bool {
		return slices.ContainsFunc(spans, func(f history.Span) bool { return f.Overlaps(at, at) })
	}
}

// always judges the objects on which a change bears.
func (c *check) always(st state, change *version) {
	if change == nil {
		c.judge(st, st.list(c.Each), "when first listed")
		return
	}
	objects := st.list(c.Each)
	if !slices.Contains(c.With, change.resource) {
		objects = slices.DeleteFunc(objects, func(v *version) bool { return v != change })
	}
	c.judge(st, objects, "after "+change.event.Text, change.event)
}

func (c *check) judge(st state, objects []*version, when string, moment ...history.Event) {
	variables := map[string]any{}
	for _, resource := range c.With {
		list := []any{}
		for _, v := range st.list(resource) {
			list = append(list, v.value())
		}
		variables[Variable(resource)] = list
	}
	for _, v := range objects {
		variables[self] = v.value()
		applies, err := evaluate(c.where, variables)
		holds := false
		if applies {
			holds, err = evaluate(c.must, variables)
		}
		if err != nil {
			remedy := "correct it, and guard a field that may be absent with has() or .?"
			if errors.Is(err, errDigest) {
				remedy = "take that comparison out"
			}
			c.fail(fmt.Errorf("%.200s, on %s %s %s; %s", err.Error(), v.resource, v.name(), when, remedy))
			continue
		}
		if applies {
			c.Evidence++
		}
		if applies && !holds && !c.reported[v.GetUID()] {
			c.reported[v.GetUID()] = true
			c.ViolateAs(c.Each, proof(v, st, c.With, moment), "%s, %s %s breaks it: %s",
				when, v.resource, v.name(), oneLine(cmp.Or(c.Doc, c.Always, c.OnceQuiet)))
		}
	}
}
