package cache

import (
	"path"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/timeline"
)

// anyFile is a path that names nothing, and so stands for all.
var anyFile = []string{""}

// An owner is the client, the resource and the bare name of whose data a file holds. What its path does not tell is
// left empty, and stands for all: an index or a database may matter to every object.
type owner [3]string

// A vocabulary has the words of a run that a path may be made of.
type vocabulary struct {
	clients, namespaces, names map[string]bool
	// objects has the resource and the bare name of each, in an owner of no client.
	objects map[owner]bool
}

func (f *facts) vocabulary() vocabulary {
	v := vocabulary{map[string]bool{}, map[string]bool{defaultNamespace: true}, map[string]bool{}, map[owner]bool{}}
	for _, e := range f.replies {
		v.clients[e.Value.Scope.Client], v.namespaces[e.Value.Scope.namespace()] = true, true
	}
	for s := range f.of {
		namespace, name := splitKey(s.Name)
		v.namespaces[namespace], v.names[name], v.objects[owner{"", s.Resource, name}] = true, true, true
	}
	return v
}

func (v vocabulary) ownerOf(file string) owner {
	var clients, kinds, names []string
	for _, word := range strings.FieldsFunc(file, func(r rune) bool { return strings.ContainsRune("/._%+", r) }) {
		if _, known := resources[word]; known {
			kinds = including(kinds, word)
		}
		if v.clients[word] {
			clients = including(clients, word)
		}
	}
	client, resource := v.theOne(clients), v.theOne(kinds)
	for _, name := range stems(path.Base(file)) {
		directory := v.namespaces[name] || name == resource || name == client
		if v.objects[owner{"", resource, name}] && !directory {
			names = including(names, name)
		}
	}
	if len(names) != 1 {
		return owner{client, resource}
	}
	return owner{client, resource, names[0]}
}

// theOne returns the only word, unless that may be there as the name of an object or a namespace.
func (v vocabulary) theOne(words []string) string {
	if len(words) != 1 || v.names[words[0]] || v.namespaces[words[0]] {
		return ""
	}
	return words[0]
}

// stems returns what may be left of a file's name without a prefix, as in tmp_NAME or .NAME, and without an extension.
func stems(base string) (all []string) {
	prefix := true
	for start := range len(base) {
		if prefix {
			for end := start + 1; end <= len(base); end++ {
				if end == len(base) || base[end] == '.' {
					all = append(all, base[start:end])
				}
			}
		}
		prefix = base[start] == '_' || prefix && strings.IndexByte(".%+", base[start]) >= 0
	}
	return all
}

// harm is when faults touched files, by their owners. Each is also filed with anyone in place of each of its parts.
type harm map[owner]timeline.Periods

const anyone = "%anyone"

func (v vocabulary) harm(spans []history.Span) harm {
	h := harm{}
	for _, s := range spans {
		if s.From == history.Never {
			continue
		}
		for _, file := range s.Paths {
			for _, key := range mixtures(v.ownerOf(file), owner{anyone, anyone, anyone}) {
				h[key] = append(h[key], timeline.Period{From: s.From, To: s.To})
			}
		}
	}
	for _, times := range h {
		times.Index()
	}
	return h
}

// hit reports whether a file that may hold a part of a scope was touched from a to b.
func (h harm) hit(s scope, a, b time.Duration) bool {
	if len(h) == 0 {
		return false
	}
	_, name := splitKey(s.Name)
	wanted := owner{s.Client, s.Resource, name}
	for i := range wanted {
		if wanted[i] == "" {
			wanted[i] = anyone
		}
	}
	for _, key := range mixtures(wanted, owner{}) {
		if h[key].Overlap(a, b) {
			return true
		}
	}
	return false
}

// mixtures returns each way to take every part from one owner or the other.
func mixtures(a, b owner) (all [8]owner) {
	for i := range all {
		for part := range a {
			all[i][part] = [2]string{a[part], b[part]}[i>>part&1]
		}
	}
	return all
}
