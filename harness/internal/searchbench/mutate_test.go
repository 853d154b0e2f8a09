package searchbench

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The kinds of mutation.
const (
	droppedCheck = "dropped-check"
	droppedSync  = "dropped-sync"
	swapped      = "swapped"
	negated      = "negated"
)

// A mutant is a file with one change.
type mutant struct {
	// name is FILE:FUNCTION:KIND-N, which outlasts edits to other functions.
	name, kind string
	file       string
	line       int
	source     string
}

// A mutator finds the mutants of one file.
type mutator struct {
	file, source string
	positions    *token.File
	// pure holds the imported packages that reach neither a disk nor the network, and so whose errors no fault causes.
	pure     []string
	function string
	counts   map[string]int
	mutants  []mutant
}

var (
	isSync = regexp.MustCompile(`(^|\.)([sS]ync|SyncDir)$`)
	// isAside matches the calls whose order nobody outside can see.
	isAside = regexp.MustCompile(`(?i)log|lock$|\.Header\(\)`)
)

func mutate(file, source string) ([]mutant, error) {
	files := token.NewFileSet()
	parsed, err := parser.ParseFile(files, file, source, 0)
	if err != nil {
		return nil, err
	}
	m := &mutator{file: file, source: source, positions: files.File(parsed.Pos()), counts: map[string]int{}}
	for _, spec := range parsed.Imports {
		if name := path.Base(strings.Trim(spec.Path.Value, `"`)); spec.Name != nil {
			m.pure = append(m.pure, spec.Name.Name)
		} else if !slices.Contains([]string{"os", "io", "statefile"}, name) {
			m.pure = append(m.pure, name)
		}
	}
	ast.Inspect(parsed, m.visit)
	return m.mutants, nil
}

func (m *mutator) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.FuncDecl:
		m.function = n.Name.Name
	case *ast.IfStmt:
		condition := m.text(n.Cond)
		if strings.Contains(strings.ToLower(condition), "defect") {
			return false
		}
		if !strings.Contains(strings.ToLower(condition), "err") {
			m.add(negated, n.Cond, n.Cond, "!("+condition+")")
		}
	case *ast.CallExpr:
		if isSync.MatchString(m.text(n.Fun)) {
			// The call stays in the text, so that its arguments are still used.
			m.add(droppedSync, n, n, "func() error { if false { return "+m.text(n)+" }; return nil }()")
		}
	case *ast.BlockStmt:
		m.block(n.List)
	}
	return true
}

func (m *mutator) block(list []ast.Stmt) {
	var before ast.Stmt
	for _, s := range list {
		if check, ok := s.(*ast.IfStmt); ok && m.text(check.Cond) == "err != nil" && (m.mayFail(check.Init) || check.Init == nil && m.mayFail(before)) {
			m.add(droppedCheck, check.Cond, check.Cond, "false && err != nil")
		}
		if m.acts(before) && m.acts(s) {
			m.add(swapped, before, s, m.text(s)+"\n"+m.text(before))
		}
		before = s
	}
}

// mayFail reports whether a statement keeps the results of a call that a fault could fail.
func (m *mutator) mayFail(s ast.Stmt) bool {
	assignment, ok := s.(*ast.AssignStmt)
	if !ok {
		return false
	}
	call, ok := assignment.Rhs[0].(*ast.CallExpr)
	if !ok {
		return false
	}
	qualifier, _, _ := strings.Cut(m.text(call.Fun), ".")
	return !slices.Contains(m.pure, qualifier)
}

// acts reports whether a statement is a call that is made for its effect.
func (m *mutator) acts(s ast.Stmt) bool {
	switch s := s.(type) {
	case *ast.IfStmt:
		return m.mayFail(s.Init) && m.text(s.Cond) == "err != nil"
	case *ast.ExprStmt:
		call, ok := s.X.(*ast.CallExpr)
		return ok && !isAside.MatchString(m.text(call.Fun))
	}
	return false
}

func (m *mutator) text(n ast.Node) string {
	return m.source[m.positions.Offset(n.Pos()):m.positions.Offset(n.End())]
}

// add puts other text in the place of all from one node to another.
func (m *mutator) add(kind string, from, to ast.Node, text string) {
	place := m.file + ":" + m.function + ":" + kind
	m.counts[place]++
	m.mutants = append(m.mutants, mutant{
		name: fmt.Sprint(place, "-", m.counts[place]), kind: kind, file: m.file, line: m.positions.Line(from.Pos()),
		source: m.source[:m.positions.Offset(from.Pos())] + text + m.source[m.positions.Offset(to.End()):],
	})
}

func TestEachMutantHasOneChangeAndNoneIsOfADefectOrAPureCall(t *testing.T) {
	const write, rename = "if err := os.WriteFile(a, data, 0); err != nil { return err }", "commit(a)"
	const source = `package p
import ("encoding/json"; "os")
func save() error {
data, err := json.Marshal(a)
if err != nil { return err }
if defects.on { if fast { return nil } }
if len(data) == 0 { return nil }
` + write + "\n" + rename + `
log.Print(a)
return f.Sync()
}`
	mutants, err := mutate("p.go", source)
	require.NoError(t, err)

	got := map[string]string{}
	for _, m := range mutants {
		got[m.name] = m.source
	}
	changed := func(old, text string) string { return strings.Replace(source, old, text, 1) }
	assert.Equal(t, map[string]string{
		"p.go:save:dropped-check-1": changed("0); err", "0); false && err"),
		"p.go:save:swapped-1":       changed(write+"\n"+rename, rename+"\n"+write),
		"p.go:save:negated-1":       changed("len(data) == 0", "!(len(data) == 0)"),
		"p.go:save:dropped-sync-1":  changed("f.Sync()", "func() error { if false { return f.Sync() }; return nil }()"),
	}, got)
}
