package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/history"
)

// signature puts an invariant's name before its words for a violation, on one line. Words that are already
// the signature of one of the invariants stay so.
func signature(invariant, words string, invariants []history.Invariant) string {
	if words = strings.Join(strings.Fields(words), " "); words == "" {
		return invariant
	}
	if slices.ContainsFunc(invariants, func(i history.Invariant) bool { return strings.HasPrefix(words, i.Name+"/") }) {
		return words
	}
	return invariant + "/" + words
}

// InvariantOf returns the name with which a signature starts.
func InvariantOf(signature string) string {
	name, _, _ := strings.Cut(signature, "/")
	return name
}

// Invariants returns those that the run violated with a signature, or else the one that it names.
func (r *Result) Invariants(signature string) (names []string) {
	for _, f := range r.Findings {
		if f.Signature == signature && !slices.Contains(names, f.Invariant) {
			names = append(names, f.Invariant)
		}
	}
	if names == nil {
		return []string{InvariantOf(signature)}
	}
	return names
}

// Lists reports whether the target has a signature, or the invariant that it names, under known.
func (s Setup) Lists(signature string) bool { return (&Result{Setup: s}).Knows(signature) }

// Knows reports whether the target lists a signature as known, or every invariant that the run violated with it.
func (r *Result) Knows(signature string) bool { return r.Reason(signature) != "" }

// Reason returns what the target says of a signature that it knows.
func (r *Result) Reason(signature string) string {
	invariants := r.Invariants(signature)
	if slices.ContainsFunc(invariants, func(name string) bool { return r.KnownReasons[name] == "" }) {
		return r.KnownReasons[signature]
	}
	return cmp.Or(r.KnownReasons[signature], r.KnownReasons[invariants[0]])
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
		signatures := slices.DeleteFunc(r.Signatures(), func(s string) bool { return !slices.Contains(r.Invariants(s), invariant) })
		if reasons[invariant] != "" || len(signatures) > 0 && len(slices.DeleteFunc(signatures, r.Knows)) == 0 {
			r.Known = append(r.Known, invariant)
		}
	}
	r.Settle()
}

// Withdraw takes away the violations of some signatures.
func (r *Result) Withdraw(signatures []string) {
	for _, signature := range signatures {
		invariants, had := r.Invariants(signature), len(r.Findings)
		r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Signature == signature })
		for _, invariant := range invariants {
			if len(r.Findings) < had && !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Invariant == invariant }) {
				r.Violated = without(r.Violated, []string{invariant})
			}
		}
		r.Know(r.KnownReasons)
	}
}
