package published

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/scenario"
)

var (
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	// variable is ${NAME} as envsubst and clusterctl read it: the name, the sign of a default, and the rest.
	variable = regexp.MustCompile(`\$\{([A-Z_][A-Z0-9_]*)(?:(:?[=-])([^{}]*)|[^{}\w][^{}]*)?\}`)
	// shellScript is a command that has variables of its own.
	shellScript = regexp.MustCompile(`(^|[\[ /])(ba|a|da|z)?sh (-\w+ )*-\w*c`)
)

// variables are those that a manifest leaves to whoever installs it.
type variables struct {
	given     map[string]string
	used      map[string]bool
	defaulted map[string]bool
}

func newVariables(given map[string]string) variables {
	return variables{given, map[string]bool{}, map[string]bool{}}
}

// substitute puts the given values into a manifest's text.
func (v variables) substitute(text string) string {
	return variable.ReplaceAllStringFunc(text, func(found string) string {
		name := variable.FindStringSubmatch(found)[1]
		value, ok := v.given[name]
		if v.used[name] = true; !ok {
			return found
		}
		return value
	})
}

// complete gives an object's other variables their defaults, and refuses one that has none.
func (v variables) complete(o scenario.Object) (keep bool, err error) {
	missing := map[string]bool{}
	fill := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(found string) string {
			parts := variable.FindStringSubmatch(found)
			if _, given := v.given[parts[1]]; given {
				return found
			} else if parts[2] == "" {
				missing[parts[1]] = true
				return found
			}
			v.defaulted[parts[1]] = true
			return strings.Trim(parts[3], `"'`)
		})
	}
	for key, value := range o {
		if key == "metadata" || !holdsPrograms(o) {
			o[key] = rewrite(value, fill)
		}
	}
	if names := slices.Sorted(maps.Keys(missing)); len(names) > 0 {
		return false, fmt.Errorf("${%s} was left unexpanded; give --set %[2]s=VALUE, "+
			"or --set '%[2]s=${%[2]s}' if the program reads that text itself", strings.Join(names, "}, ${"), names[0])
	}
	return true, nil
}

// holdsPrograms is true of the kinds whose text is often a script or a template: ConfigMaps and custom resources.
func holdsPrograms(o scenario.Object) bool {
	version, _ := o["apiVersion"].(string)
	return o["kind"] == "ConfigMap" || strings.Contains(version, ".") && !strings.Contains(version, ".k8s.io/")
}

// rewrite changes each text under a value, but for scripts, schemas and annotations.
func rewrite(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		for i := range value {
			value[i] = rewrite(value[i], change)
		}
	case map[string]any:
		command, _ := value["command"].([]any)
		args, _ := value["args"].([]any)
		script := shellScript.MatchString(fmt.Sprint(slices.Concat(command, args)))
		for key := range value {
			if key != "openAPIV3Schema" && key != "annotations" && (!script || key != "command" && key != "args") {
				value[key] = rewrite(value[key], change)
			}
		}
	}
	return value
}

func (v variables) notes() []string {
	if len(v.defaulted) == 0 {
		return nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(v.defaulted)), ", ")
	return []string{"took the defaults of " + names + "; --set NAME=VALUE gives another"}
}

func (v variables) unused() error {
	for _, name := range slices.Sorted(maps.Keys(v.given)) {
		if !v.used[name] {
			return fmt.Errorf("--set %s: the manifest has no ${%[1]s}; correct the name, or leave it out", name)
		}
	}
	return nil
}
