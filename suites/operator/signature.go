package operator

import (
	"regexp"
	"strings"
)

// The words of a signature are a resource, perhaps a field, and what is wrong with it. They hold no object's name.

const neverGone = "deletion unfinished"

var (
	// listKey is an item's name or place. The type of a condition is neither.
	listKey = regexp.MustCompile(`(conditions\[[A-Za-z]+\])|\[[^\]]*\]`)
	// fieldNames stops at the first key that is no plain word, and at the maps whose keys are the operator's choice.
	fieldNames = regexp.MustCompile(`^(?:.*?\b(?:data|binaryData|labels|annotations)\b|` +
		`[A-Za-z]+(?:\[[A-Za-z]+\])?(?:\.[A-Za-z]+(?:\[[A-Za-z]+\])?)*)`)
	// waitedFor takes apart what Await.wanted and driver.edit say.
	waitedFor = regexp.MustCompile(`^(?:the (\w+) of (\S+) \S+|(\S+) \S+ to (?:(be gone|exist)|have (.*?)(?:=[^=]*)?))$`)
)

// fieldWords returns a path without the names and numbers in it.
func fieldWords(path string) string {
	path = listKey.ReplaceAllString(path, "$1")
	words := fieldNames.FindString(path)
	if rest := path[len(words):]; rest != "" && rest[0] != '.' {
		words = words[:max(strings.LastIndexByte(words, '.'), 0)]
	}
	return words
}

// words says what a wait was for, without the object's name or the value.
func (l unmetWait) words() string {
	m := waitedFor.FindStringSubmatch(l.For)
	switch {
	case m == nil:
		return "wait unmet"
	case m[1] != "":
		return strings.ToLower(m[2]) + " never takes " + m[1]
	case m[4] == "be gone":
		return neverGone
	case m[4] == "exist":
		return strings.ToLower(m[3]) + " never exists"
	default:
		return strings.ToLower(m[3]) + " never has " + fieldWords(strings.TrimLeft(m[5], "{."))
	}
}
