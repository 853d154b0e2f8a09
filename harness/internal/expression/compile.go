// Package expression makes invariants of the CEL expressions in a target file.
package expression

import (
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
)

// self is the object that an expression is about, as in the validation rules of Kubernetes.
const self = "self"

// maxCost ends an evaluation after about a second.
const maxCost = 5_000_000

var (
	objectType = cel.MapType(cel.StringType, cel.DynType)

	base = sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(
			cel.Variable(self, objectType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
			ext.Strings(), ext.Lists(), ext.Sets(), ext.TwoVarComprehensions(),
		)
	})
)

// Variable returns the name by which an expression knows the objects of a resource: its plural.
func Variable(resource string) string {
	plural, _, _ := strings.Cut(resource, ".")
	return strings.ReplaceAll(plural, "-", "_")
}

// Compile returns an expression over self and the lists of some resources. Its error gives the remedy.
func Compile(expression string, with []string) (cel.Program, error) {
	env, err := base()
	if err != nil {
		return nil, err
	}
	var lists []cel.EnvOption
	for _, resource := range with {
		lists = append(lists, cel.Variable(Variable(resource), cel.ListType(objectType)))
	}
	if env, err = env.Extend(lists...); err != nil {
		return nil, err
	}
	tree, issues := env.Compile(expression)
	if issues.Err() != nil {
		first, remedy := issues.Errors()[0], "correct the CEL"
		if strings.HasPrefix(first.Message, "undeclared reference") {
			remedy = "write self for the object, and list any other resource under with"
		}
		return nil, fmt.Errorf("at %d:%d of the expression: %.200s; %s", max(first.Location.Line(), 1),
			max(first.Location.Column(), 0)+1, strings.TrimSuffix(first.Message, " (in container '')"), remedy)
	}
	if result := tree.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("the expression gives %s, not true or false; compare it with something", result)
	}
	// Optimizing compiles a constant pattern now, and so refuses a bad one.
	program, err := env.Program(tree,
		cel.CostLimit(maxCost), cel.EvalOptions(cel.OptOptimize), cel.CustomDecoratorV2(guardDigests))
	if err != nil {
		return nil, fmt.Errorf("%w; correct the CEL", err)
	}
	return program, nil
}

func evaluate(program cel.Program, variables map[string]any) (bool, error) {
	value, _, err := program.Eval(variables)
	if err != nil {
		return false, err
	}
	holds, ok := value.Value().(bool)
	if !ok {
		return false, fmt.Errorf("it gives %s, not true or false", value.Type().TypeName())
	}
	return holds, nil
}
