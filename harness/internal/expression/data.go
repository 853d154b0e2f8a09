package expression

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// ComparesData reports whether an expression compares a value under a field "data" with some text that is not empty.
// With a Secret's digest CEL would call the two unequal, whatever the Secret holds.
func ComparesData(text string) bool {
	env, err := base()
	if err != nil {
		return false
	}
	tree, issues := env.Parse(text)
	if issues.Err() != nil {
		return false
	}
	calls := ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), ast.KindMatcher(ast.CallKind))
	return slices.ContainsFunc(calls, func(e ast.NavigableExpr) bool {
		call := e.AsCall()
		return slices.Contains([]string{operators.Equals, operators.NotEquals, operators.In}, call.FunctionName()) &&
			slices.ContainsFunc(call.Args(), isDatum) && slices.ContainsFunc(call.Args(), isText)
	})
}

func isDatum(e ast.Expr) bool {
	isData := func(e ast.Expr) bool { return e.Kind() == ast.SelectKind && e.AsSelect().FieldName() == "data" }
	return e.Kind() == ast.SelectKind && isData(e.AsSelect().Operand()) ||
		e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.Index && isData(e.AsCall().Args()[0])
}

func isText(e ast.Expr) bool {
	if e.Kind() == ast.ListKind {
		return slices.ContainsFunc(e.AsList().Elements(), isText)
	}
	text, _ := e.AsLiteral().(types.String)
	return text != ""
}
