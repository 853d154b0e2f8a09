package scenario

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// Check applies the checks of Parse to a scenario that came from no file. Its
// error has a line for each problem, with the number of the step.
func Check(s *Scenario, v Vocabulary) error {
	var errs []error
	for i, line := range s.Steps {
		if err := checkType(line.Step, v); err != nil {
			errs = append(errs, fmt.Errorf("step %d: %w", i+1, err))
		}
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	f := &yamlfile.File{Root: encode(s)}
	for i, n := range f.Root.Get("steps").Items {
		placeAt(n, i+1)
	}
	read(f, []Vocabulary{v})
	for _, p := range f.Problems() {
		if p.Line == 0 {
			errs = append(errs, errors.New(p.Message))
		} else {
			errs = append(errs, fmt.Errorf("step %d: %s", p.Line, p.Message))
		}
	}
	return errors.Join(errs...)
}

// checkType catches a step that would print as one type and read back as another.
func checkType(step Step, v Vocabulary) error {
	t := reflect.TypeOf(step)
	if t == nil || t.Kind() != reflect.Struct {
		return fmt.Errorf("a step is a struct, not %v; pass one by value", t)
	}
	for _, known := range v.Steps {
		if known.Verb() == step.Verb() && reflect.TypeOf(known) != t {
			return fmt.Errorf("the suite's %s is a %T, not a %T; use that type", step.Verb(), known, step)
		}
	}
	return nil
}

// placeAt makes a step's number the line of all that is in it.
func placeAt(n *yamlfile.Node, number int) {
	n.Line = number
	for _, item := range n.Items {
		placeAt(item, number)
	}
	for _, p := range n.Pairs {
		placeAt(p.Key, number)
		placeAt(p.Value, number)
	}
}
