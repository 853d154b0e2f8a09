package yamlfile

import (
	"os"
	"reflect"
	"regexp"
	"strings"
)

// variable matches ${env.NAME}, and the same after a second "$", which stands for the text itself.
var variable = regexp.MustCompile(`\$?\$\{env\.([A-Za-z_]\w*)\}`)

// Variables returns the NAME of each ${env.NAME} in text.
func Variables(text string) []string {
	if !strings.Contains(text, "${env.") {
		return nil
	}
	var names []string
	for _, m := range variable.FindAllStringSubmatch(text, -1) {
		if !strings.HasPrefix(m[0], "$$") {
			names = append(names, m[1])
		}
	}
	return names
}

// Variables returns the NAME of each ${env.NAME} at or under n.
func (n *Node) Variables() (names []string) {
	for scalar := range n.Scalars() {
		names = append(names, Variables(scalar.Text)...)
	}
	return names
}

// IsVariable reports whether text is one ${env.NAME}, and nothing else.
func IsVariable(text string) bool {
	names := Variables(text)
	return len(names) == 1 && text == "${env."+names[0]+"}"
}

// ExpandEnv puts the environment's value in the place of each ${env.NAME}. It leaves any other "${" alone.
func ExpandEnv(text string) string {
	return variable.ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasPrefix(found, "$$") {
			return found[1:]
		}
		return os.Getenv(Variables(found)[0])
	})
}

// EscapeEnv returns what ExpandEnv turns into text.
func EscapeEnv(text string) string {
	return variable.ReplaceAllStringFunc(text, func(found string) string { return "$" + found })
}

// Unset says that a variable is missing, with the remedy. It returns "" for one that is set.
func Unset(name string) string {
	if _, set := os.LookupEnv(name); set {
		return ""
	}
	return "the environment variable " + name + ` is not set; export it, or write "$${env.` + name + `}" for that text`
}

// CheckEnv records a problem for each ${env.NAME} at or under n whose variable is not set.
func (f *File) CheckEnv(n *Node) {
	for scalar := range n.Scalars() {
		for _, name := range Variables(scalar.Text) {
			if problem := Unset(name); problem != "" {
				f.Errorf(scalar, "%s", problem)
			}
		}
	}
}

// Rewrite returns a copy of a value with change applied to each text in it, keys apart.
// The error says that the copy is not valid, and may quote it.
func Rewrite[T any](value T, change func(string) string) (T, error) {
	n, changed := Encode(value), false
	for scalar := range n.Scalars() {
		if text := change(scalar.Text); text != scalar.Text {
			scalar.Text, changed = text, true
		}
	}
	if !changed {
		return value, nil
	}
	return DecodeLike(value, n)
}

// DecodeLike decodes n into a new value of the same type as like, as far as it is sound.
func DecodeLike[T any](like T, n *Node) (T, error) {
	f, value := &File{}, reflect.New(reflect.TypeOf(like))
	f.Decode(n, "the value", value.Interface())
	return value.Elem().Interface().(T), f.Err()
}
