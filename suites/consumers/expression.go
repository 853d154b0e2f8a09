package consumers

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	celref "github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	kubejson "sigs.k8s.io/json"
)

// maxCost ends an evaluation after about a second.
const maxCost = 5_000_000

// An expression is a setting in CEL that gives a T.
type expression[T any] struct {
	setting string
	// gives describes a T, for an error.
	gives   string
	program cel.Program
}

// A settingError blames one of the target's settings.
type settingError struct{ setting, problem string }

func (e settingError) Error() string { return fmt.Sprintf("the setting %s %s", e.setting, e.problem) }

func blame(setting, format string, args ...any) error {
	return settingError{setting, fmt.Sprintf(format, args...)}
}

var hmacFunction = cel.Function("hmac", cel.Overload("hmac_string_string",
	[]*cel.Type{cel.StringType, cel.StringType}, cel.StringType,
	cel.BinaryBinding(func(secret, text celref.Val) celref.Val {
		mac := hmac.New(sha256.New, []byte(secret.(types.String)))
		mac.Write([]byte(text.(types.String)))
		return types.String(base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	})))

// compile reads a setting over the named variables.
func (e *expression[T]) compile(text func(string) string, setting, gives string, variables ...string) error {
	e.setting, e.gives = setting, gives
	options := []cel.EnvOption{cel.OptionalTypes(), ext.Strings(), ext.Lists(), hmacFunction}
	for _, name := range variables {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return err
	}
	tree, issues := env.Compile(text(setting))
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return blame(setting, "is wrong at %d:%d: %.200s; write CEL over %s", max(first.Location.Line(), 1),
			max(first.Location.Column(), 0)+1, strings.TrimSuffix(first.Message, " (in container '')"),
			strings.Join(variables, " and "))
	}
	e.program, err = env.Program(tree, cel.CostLimit(maxCost))
	return err
}

func (e *expression[T]) evaluate(variables map[string]any) (result T, err error) {
	value, _, err := e.program.Eval(variables)
	if err != nil {
		return result, blame(e.setting, "fails: %.200s; correct the name, or write a.?b.orValue(...) for what may be absent",
			err)
	}
	if err := decode(value, &result); err != nil {
		return result, blame(e.setting, "must give %s: %.200s", e.gives, err)
	}
	return result, nil
}

// decode goes by way of JSON, and refuses a field that the result has no place for.
func decode(value celref.Val, result any) error {
	if value.Type() == types.NullType {
		return errors.New("it gives null")
	}
	native, err := value.ConvertToNative(types.JSONValueType)
	if err != nil {
		return err
	}
	text, err := json.Marshal(native)
	if err != nil {
		return err
	}
	unknown, err := kubejson.UnmarshalStrict(text, result)
	return errors.Join(append(unknown, err)...)
}
