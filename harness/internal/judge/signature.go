package judge

import (
	"cmp"
	"slices"
	"strings"
)

// signature puts an invariant's name before its words for a violation, on one line.
func signature(invariant, words string) string {
	if words = strings.Join(strings.Fields(words), " "); words == "" {
		return invariant
	}
	return invariant + "/" + words
}

// InvariantOf returns the name with which a signature starts.
func InvariantOf(signature string) string {
	name, _, _ := strings.Cut(signature, "/")
	return name
}

// Knows reports whether the target lists a signature, or its whole invariant, as known.
func (s Setup) Knows(signature string) bool { return s.Reason(signature) != "" }

// Reason returns what the target says of a signature that it knows.
func (s Setup) Reason(signature string) string {
	return cmp.Or(s.KnownReasons[signature], s.KnownReasons[InvariantOf(signature)])
}

// Shows reports whether the run violated a signature, or an invariant of that name.
func (r *Result) Shows(key string) bool {
	return slices.Contains(r.Violated, key) || slices.Contains(r.Signatures(), key)
}

// Signatures returns those of the run's violations, each once.
func (r *Result) Signatures() []string {
	var all []string
	for _, f := range r.Findings {
		if f.Signature != "" && !slices.Contains(all, f.Signature) {
			all = append(all, f.Signature)
		}
	}
	return all
}

// NewSignatures returns those that the target does not list as known.
func (r *Result) NewSignatures() []string { return slices.DeleteFunc(r.Signatures(), r.Knows) }

// Know takes another list of what is known to fail.
func (r *Result) Know(reasons map[string]string) {
	r.KnownReasons, r.Known = reasons, []string{}
	for _, invariant := range r.Violated {
		signatures := slices.DeleteFunc(r.Signatures(), func(s string) bool { return InvariantOf(s) != invariant })
		if r.Knows(invariant) || len(signatures) > 0 && len(slices.DeleteFunc(signatures, r.Knows)) == 0 {
			r.Known = append(r.Known, invariant)
		}
	}
	r.Settle()
}

// Withdraw takes away the violations of some signatures.
func (r *Result) Withdraw(signatures []string) {
	for _, signature := range signatures {
		invariant, had := InvariantOf(signature), len(r.Findings)
		r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Signature == signature })
		if len(r.Findings) < had && !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Invariant == invariant }) {
			r.Violated = without(r.Violated, []string{invariant})
		}
		r.Know(r.KnownReasons)
	}
}
