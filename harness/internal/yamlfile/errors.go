package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/suggest"
)

// These bound the work and the output that a file of nothing but errors can cause.
const (
	maxProblems = 200
	maxMessage  = 1200
)

// A Problem is one thing wrong with a file.
type Problem struct {
	Line, Column int
	// Message is one printable line: what is wrong, a semicolon, and the remedy.
	Message string
}

// A File is a document and the problems found in it so far.
type File struct {
	Name string
	Root *Node

	lines    [][]rune
	problems []Problem
	// broken holds the nodes that could not be decoded.
	broken map[*Node]bool
	// faults counts the failures of decoding, repeated ones too.
	faults int
	more   bool
}

// Errorf records a problem at a node. It says nothing about a node that Decode
// has refused, for that would be the same mistake again.
func (f *File) Errorf(n *Node, format string, args ...any) {
	if !f.broken[n] {
		f.record(n, format, args...)
	}
}

// Known reports whether name is among the known ones, and records a problem if not.
func (f *File) Known(n *Node, kind, name string, known []string) bool {
	if slices.Contains(known, name) {
		return true
	}
	if !f.more {
		f.Errorf(n, "%v", suggest.Unknown(kind, name, known))
	}
	return false
}

// Full reports that there are so many problems that no more are recorded.
func (f *File) Full() bool { return f.more }

// refuse records that a node could not be decoded.
func (f *File) refuse(n *Node, format string, args ...any) {
	f.record(n, format, args...)
	f.markBroken(n)
}

func (f *File) markBroken(n *Node) {
	if f.broken == nil {
		f.broken = map[*Node]bool{}
	}
	f.broken[n] = true
	f.faults++
}

func (f *File) record(n *Node, format string, args ...any) {
	if len(f.problems) == maxProblems {
		f.more = true
		return
	}
	p := Problem{n.Line, n.Column, plain.Line(fmt.Sprintf("%.*s", maxMessage, fmt.Sprintf(format, args...)))}
	// A mistake under an anchor is met once for each alias.
	if !slices.Contains(f.problems, p) {
		f.problems = append(f.problems, p)
	}
}

// Problems returns the problems in the order of the file.
func (f *File) Problems() []Problem {
	return slices.SortedStableFunc(slices.Values(f.problems), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}

// Err returns nil, or an error with a line for each problem that starts with
// FILE:LINE:COLUMN:.
func (f *File) Err() error {
	problems := f.Problems()
	if len(problems) == 0 {
		return nil
	}
	if f.more {
		last := problems[len(problems)-1]
		last.Message = fmt.Sprintf("there are more than %d errors; mend these to see the rest", maxProblems)
		problems = append(problems, last)
	}
	lines := make([]string, len(problems))
	for i, p := range problems {
		lines[i] = fmt.Sprintf("%s:%d:%d: %s", plain.Line(f.Name), max(p.Line, 1), max(p.Column, 1), p.Message)
	}
	return errors.New(strings.Join(lines, "\n"))
}
