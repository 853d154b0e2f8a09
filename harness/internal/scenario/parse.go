package scenario

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// MaxSteps is the length of the longest scenario.
const MaxSteps = 1000

// noteKey is the one key that may stand beside a verb.
const noteKey = "note"

// A fixture is the top level of the file.
type fixture struct {
	Version    int               `yaml:"version" doc:"The version of this format: 1."`
	Name       string            `yaml:"name" doc:"One line that names the fixture in output and reports."`
	Suite      string            `yaml:"suite" doc:"The suite that runs it."`
	Source     string            `yaml:"source,omitempty" doc:"Where the incident was reported."`
	Summary    string            `yaml:"summary,omitempty" doc:"What happens, in a sentence or two."`
	Options    map[string]string `yaml:"options,omitempty" doc:"Values for the target's own options."`
	Reproduces *Reproduces       `yaml:"reproduces,omitempty" doc:"The bug that it shows. Without this, it should simply hold."`
	Steps      []*yamlfile.Node  `yaml:"steps" doc:"What to do, in order: each a verb with its arguments, and perhaps a note."`
}

// Parse reads a fixture of one of the given suites. Its error has a line for each
// problem, which starts with FILE:LINE:COLUMN:.
func Parse(file string, data []byte, vocabularies []Vocabulary) (*Scenario, error) {
	f, err := yamlfile.Parse(file, data, Version)
	if err != nil {
		return nil, err
	}
	s := read(f, vocabularies)
	if err := f.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

func read(f *yamlfile.File, vocabularies []Vocabulary) *Scenario {
	var top fixture
	f.Decode(f.Root, "the fixture", &top)
	s := &Scenario{Name: top.Name, Suite: top.Suite, Source: top.Source, Summary: top.Summary, Options: top.Options, Reproduces: top.Reproduces}
	if strings.TrimSpace(s.Name) == "" || strings.ContainsAny(s.Name, "\r\n") {
		f.Errorf(f.Root.At("name"), "the name must be one line of text; write one such as lost-delete")
	}
	suites := make([]string, len(vocabularies))
	for i, v := range vocabularies {
		suites[i] = v.Suite
	}
	if !f.Known(f.Root.At("suite"), "suite", s.Suite, suites) {
		return s
	}
	v := vocabularies[slices.Index(suites, s.Suite)]
	checkOptions(f, s.Options, v)
	if s.Reproduces != nil {
		checkReproduces(f, s.Reproduces, v)
	}
	if len(top.Steps) > MaxSteps {
		f.Errorf(top.Steps[MaxSteps], "there are more than %d steps; split the scenario", MaxSteps)
		return s
	}
	r := stepReader{File: f, types: map[string]reflect.Type{}, things: newThings(v)}
	for _, step := range v.Steps {
		r.types[step.Verb()] = reflect.TypeOf(step)
	}
	r.verbs = slices.Collect(maps.Keys(r.types))
	for _, n := range top.Steps {
		s.Steps = append(s.Steps, r.line(n))
	}
	return s
}

func checkOptions(f *yamlfile.File, options map[string]string, v Vocabulary) {
	f.CheckEnv(f.Root.Get("options"))
	n, known := f.Root.At("options"), slices.Collect(maps.Keys(v.Options))
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if f.Known(n.Key(name), "option", name, known) && len(v.Options[name]) > 0 {
			f.Known(n.At(name), name, options[name], v.Options[name])
		}
	}
}

func checkReproduces(f *yamlfile.File, r *Reproduces, v Vocabulary) {
	n := f.Root.At("reproduces")
	check := func(key, kind string, names, known, earlier []string) {
		for i, name := range names {
			at := n.At(key).Item(i)
			if f.Known(at, kind, name, known) && (slices.Contains(names[:i], name) || slices.Contains(earlier, name)) {
				f.Errorf(at, "the %s %q is listed twice; remove one", kind, name)
			}
		}
	}
	check("defects", "defect", r.Defects, v.Defects, nil)
	check("violates", "invariant", r.Violates, v.Invariants, nil)
	check("may-violate", "invariant", r.MayViolate, v.Invariants, r.Violates)
	if len(r.Violates) == 0 {
		f.Errorf(n.At("violates"), "violates is empty; name an invariant that must fail, or remove reproduces")
	}
}

// A stepReader reads the steps of one scenario, in order.
type stepReader struct {
	*yamlfile.File
	types  map[string]reflect.Type
	verbs  []string
	things *things
}

func (r *stepReader) line(n *yamlfile.Node) (line Line) {
	var calls []yamlfile.Pair
	if n.Kind == yamlfile.Text {
		calls = append(calls, yamlfile.Pair{Key: n, Value: &yamlfile.Node{Line: n.Line, Column: n.Column}})
	}
	for _, p := range n.Pairs {
		if p.Key.Text != noteKey {
			calls = append(calls, p)
		} else if p.Value.Kind != yamlfile.Null || p.Value.Text != "" {
			r.Decode(p.Value, noteKey, &line.Note)
		}
	}
	if len(calls) == 0 {
		r.Errorf(n, "this step has no verb; write it as \"- VERB: {ARGUMENTS}\"")
		return line
	}
	// Among several keys, the verb is the first that is one.
	first := max(0, slices.IndexFunc(calls, func(p yamlfile.Pair) bool { return r.types[p.Key.Text] != nil }))
	call := calls[first]
	if !r.Known(call.Key, "step", call.Key.Text, r.verbs) {
		r.things.excuse(n)
		return line
	}
	t := r.types[call.Key.Text]
	if r.strayKeys(slices.Delete(calls, first, first+1), call.Key.Text, t) {
		r.things.excuse(n)
		return line
	}
	value := reflect.New(t)
	r.Decode(call.Value, call.Key.Text, value.Interface())
	line.Step = value.Elem().Interface().(Step)
	r.things.follow(r.File, line.Step, call.Value)
	checkEnv(r.File, line.Step, call.Value)
	return line
}

// strayKeys explains the keys beside a verb, and reports whether any of them is
// an argument that the step will therefore miss.
func (r *stepReader) strayKeys(strays []yamlfile.Pair, verb string, t reflect.Type) (argument bool) {
	for _, p := range strays {
		key := p.Key.Text
		switch {
		case slices.ContainsFunc(yamlfile.Fields(t), func(f yamlfile.Field) bool { return f.Name == key }):
			r.Errorf(p.Key, "%q stands beside %s, not under it; indent it further, or put it between the braces", key, verb)
			argument = true
		case r.types[key] != nil:
			r.Errorf(p.Key, "this step already has the verb %s; start a new one with \"- %s\"", verb, key)
			r.things.excuse(p.Value)
		default:
			r.Known(p.Key, "key", key, []string{noteKey})
		}
	}
	return argument
}
