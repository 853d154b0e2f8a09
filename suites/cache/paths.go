package cache

import (
	"path"
	"slices"
	"strings"
)

// touches reports whether any of the files may hold a part of a scope.
func (f *facts) touches(files []string, s scope) bool {
	return slices.ContainsFunc(files, func(file string) bool {
		owner := f.owner(file)
		fits := func(a, b string) bool { return a == "" || b == "" || a == b }
		return fits(owner.Client, s.Client) && fits(owner.Resource, s.Resource) && fits(owner.Name, s.Name)
	})
}

// owner reads from a path whose data the file holds. What the path does not tell is left empty, and stands for all:
// an index or a database may matter to every object.
func (f *facts) owner(file string) (owner scope) {
	words := strings.FieldsFunc(file, func(r rune) bool { return strings.ContainsRune("/._%+", r) })
	owner.Client = theOne(f.clients, func(client string) bool { return slices.Contains(words, client) })
	owner.Resource = theOne(resources, func(resource string) bool { return slices.Contains(words, resource) })

	// An object's name may have a prefix, as in tmp_NAME, or an extension.
	base := path.Base(file)
	base = strings.TrimLeft(base[strings.LastIndex(base, "_")+1:], ".%+")
	owner.Name = theOne(f.names[owner.Resource], func(name string) bool {
		directory := name == namespace || name == owner.Resource || name == owner.Client
		return !directory && (base == name || strings.HasPrefix(base, name+"."))
	})
	return owner
}

// theOne returns the only word that fits, or "".
func theOne(words []string, fits func(string) bool) string {
	found := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !fits(word) })
	if len(found) != 1 {
		return ""
	}
	return found[0]
}
