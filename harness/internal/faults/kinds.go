package faults

import (
	"cmp"
	"slices"
)

// Kinds returns the kinds of every row, with what they take from it filled in.
func Kinds() []Kind {
	var kinds []Kind
	for _, row := range Table {
		for _, k := range row.Kinds {
			k.Verb, k.Effects, k.Needs = row.Step.Verb(), k.Effects|row.Effects, k.Needs|row.Needs
			k.Name, k.Doc = cmp.Or(k.Name, k.Verb), cmp.Or(k.Doc, row.Doc)
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// Reaches reports whether a site is of the kind's sort and has what it needs, whichever operation it is.
func (k Kind) Reaches(s Site) bool { return k.On&s.On != 0 && k.Needs&^s.Has == 0 }

// Suits reports whether the kind can aim at a site.
func (k Kind) Suits(s Site) bool { return k.Reaches(s) && (k.Fits == nil || k.Fits(s)) }

// Among reports whether one of the names is the kind's own or its group's, or its verb. That leaves out a kind
// which is optional, or which does more than its verb says.
func (k Kind) Among(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == k.Name || name == k.Group || name == k.Verb && !k.Optional && k.Effects == RowOf(k.Verb).Effects
	})
}
