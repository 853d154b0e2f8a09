package expression

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/types"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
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
	for _, o := range overlaps(streams, c.reads) {
		if c.Always != "" {
			for st, change := range o.states(o.from, o.to) {
				c.always(st, change)
			}
			continue
		}
		for _, e := range checkpoints {
			if e.Value.Quiet && o.reaches(e.Event) {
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
			list = append(list, v.Object)
		}
		variables[Variable(resource)] = list
	}
	for _, v := range objects {
		variables[self] = v.Object
		applies, err := evaluate(c.where, variables)
		holds := false
		if applies {
			holds, err = evaluate(c.must, variables)
		}
		if err != nil {
			c.fail(fmt.Errorf("%.200s, on %s %s %s; correct it, and guard a field that may be absent with has() or .?",
				err.Error(), v.resource, v.name(), when))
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
