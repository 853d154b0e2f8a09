package judge

import (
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

// Covers reports whether a key, which is an invariant's name or a signature, stands for a signature.
func Covers(key, signature string) bool { return key == signature || key == InvariantOf(signature) }

// Knows reports whether the target lists a signature, or its whole invariant, as known.
func (s Setup) Knows(signature string) bool {
	for key := range s.KnownReasons {
		if Covers(key, signature) {
			return true
		}
	}
	return false
}

// Signatures returns those of the run's violations, each once.
func (r *Result) Signatures() []string {
	var all []string
	for _, f := range r.Findings {
		if !slices.Contains(all, f.Signature) {
			all = append(all, f.Signature)
		}
	}
	return all
}

// NewSignatures returns those that the target does not list as known.
func (r *Result) NewSignatures() []string { return slices.DeleteFunc(r.Signatures(), r.Knows) }
