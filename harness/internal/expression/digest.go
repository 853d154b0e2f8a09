package expression

import (
	"errors"
	"maps"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// A history has each value of a Secret as a digest. CEL would call that unequal to any text, whatever the Secret holds.

var errDigest = errors.New(`a Secret's value is a digest here, and can be compared only with another or with ""`)

// value returns the object for an expression. Its digests are unsigned, as no other number from JSON is.
func (v *version) value() map[string]any {
	data, ok := v.Object["data"].(map[string]any)
	if !ok || v.resource != "secrets" {
		return v.Object
	}
	object, data := maps.Clone(v.Object), maps.Clone(data)
	for key, value := range data {
		if digest, ok := value.(int64); ok {
			data[key] = uint64(digest)
		}
	}
	object["data"] = data
	return object
}

// guardDigests makes ==, != and in fail where their answer would rest on comparing a digest with a text.
func guardDigests(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok {
		return node, nil
	}
	compare := map[string]func(a, b ref.Val) ref.Val{
		operators.Equals: equal, operators.NotEquals: unequal, operators.In: among,
	}[call.Function()]
	if compare == nil {
		return node, nil
	}
	// With no overload, the optimizer leaves the call as it is.
	return interpreter.NewCall(call.ID(), call.Function(), "", call.Args(), func(args ...ref.Val) ref.Val {
		return compare(args[0], args[1])
	}), nil
}

func equal(a, b ref.Val) ref.Val {
	if clash(a, b) {
		return types.WrapErr(errDigest)
	}
	return types.Equal(a, b)
}

func unequal(a, b ref.Val) ref.Val {
	if clash(a, b) {
		return types.WrapErr(errDigest)
	}
	return types.Bool(types.Equal(a, b) != types.True)
}

func among(item, all ref.Val) ref.Val {
	container, ok := all.(traits.Container)
	if !ok {
		return types.MaybeNoSuchOverloadErr(all)
	}
	found := container.Contains(item)
	for items := all.(traits.Iterable).Iterator(); found == types.False && items.HasNext() == types.True; {
		if clash(item, items.Next()) {
			return types.WrapErr(errDigest)
		}
	}
	return found
}

// clash reports whether one has a digest at a place where the other has a text that is not empty.
func clash(a, b ref.Val) bool {
	switch a := a.(type) {
	case types.Uint:
		text, _ := b.(types.String)
		return text != ""
	case types.String:
		return b.Type() == types.UintType && a != ""
	case *types.Optional:
		b, ok := b.(*types.Optional)
		return ok && a.HasValue() && b.HasValue() && clash(a.GetValue(), b.GetValue())
	case traits.Mapper:
		b, ok := b.(traits.Mapper)
		for keys := a.Iterator(); ok && keys.HasNext() == types.True; {
			key := keys.Next()
			if other, found := b.Find(key); found && clash(a.Get(key), other) {
				return true
			}
		}
	case traits.Lister:
		b, ok := b.(traits.Lister)
		for i := types.IntZero; ok && i < min(a.Size().(types.Int), b.Size().(types.Int)); i++ {
			if clash(a.Get(i), b.Get(i)) {
				return true
			}
		}
	}
	return false
}
