package operator

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/history"
)

// A mask is a line of the setting of that name: RESOURCE[/NAME] [FIELD].
type mask struct {
	// field is nil for a mask of whole objects.
	resource, name, field *regexp.Regexp
}

type masks []mask

var maskedObjects = regexp.MustCompile(`^[a-z0-9.*-]+(/[^/]+)?$`)

func parseMasks(text string) (masks, error) {
	var all masks
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if !maskedObjects.MatchString(words[0]) {
			return nil, fmt.Errorf("mask has the line %q; write RESOURCE[/NAME] [FIELD] with a plural in lower case, as in: deployments status.replicas", strings.TrimSpace(line))
		}
		resource, name, named := strings.Cut(words[0], "/")
		if !named {
			name = "*"
		}
		m := mask{resource: glob(resource, `(\..*)?`), name: glob(name, "")}
		if len(words) > 1 {
			m.field = glob(strings.TrimPrefix(strings.Join(words[1:], " "), "."), `([.\[].*)?`)
		}
		all = append(all, m)
	}
	return all, nil
}

// masksOf returns the masks by which a history is judged: those of its settings, or else those that it was made with.
func masksOf(h *history.History) masks {
	text, ok := h.Settings["mask"]
	if recorded := history.All[masking](h); !ok && len(recorded) > 0 {
		text = string(recorded[0].Value)
	}
	// A target with a mask that does not parse is refused.
	all, _ := parseMasks(text)
	return all
}

// glob matches a whole text, in which "*" stands for anything, followed by what rest matches.
func glob(pattern, rest string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + rest + "$")
}

func (m mask) covers(o id) bool {
	return m.resource.MatchString(o.Resource) && m.name.MatchString(o.Name)
}

func (all masks) hideObject(o id) bool {
	return slices.ContainsFunc(all, func(m mask) bool { return m.field == nil && m.covers(o) })
}

func (all masks) hideField(o id, path string) bool {
	return slices.ContainsFunc(all, func(m mask) bool { return m.field != nil && m.covers(o) && m.field.MatchString(path) })
}

func (all masks) object(o object) object {
	o.Fields = maps.Clone(o.Fields)
	maps.DeleteFunc(o.Fields, func(path, _ string) bool { return all.hideField(o.ID, path) })
	return o
}

// state returns what the masks leave of a state.
func (all masks) state(s state) state {
	s.Lives = slices.DeleteFunc(slices.Clone(s.Lives), func(l life) bool { return all.hideObject(l.Object) })
	s.Objects = slices.DeleteFunc(slices.Clone(s.Objects), func(o object) bool { return all.hideObject(o.ID) })
	for i, o := range s.Objects {
		s.Objects[i] = all.object(o)
	}
	return s
}

func (all masks) states(recorded []state) (masked []state) {
	for _, s := range recorded {
		masked = append(masked, all.state(s))
	}
	return masked
}
