package configdeferral

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// A layout is the setting volume-entry: what a volume's directory or file is called on the device.
type layout string

// entry fills in {name}, and {uuid} with the name's UUID of version 5 in the URL namespace.
func (l layout) entry(volume string) string {
	id := uuid.NewSHA1(uuid.NameSpaceURL, []byte(volume)).String()
	return strings.NewReplacer("{name}", volume, "{uuid}", id).Replace(cmp.Or(string(l), "{name}"))
}

func (l layout) entries(volumes []string) (entries []string) {
	for _, name := range volumes {
		entries = append(entries, l.entry(name))
	}
	return entries
}

func (l layout) check() error {
	if one := l.entry("a"); one == l.entry("b") || strings.ContainsAny(one, "/{}") || strings.HasPrefix(one, ".") {
		return fmt.Errorf("volume-entry is %q; give a file name that has {name} or {uuid} and no leading dot", l)
	}
	return nil
}

// byName gives each volume's digest its name. An entry that no config has called for keeps its own.
func byName(digests, names map[string]string) map[string]string {
	named := map[string]string{}
	for entry, digest := range digests {
		named[cmp.Or(names[entry], entry)] = digest
	}
	return named
}
