package operator

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var (
	timePattern = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?`)
	uidPattern  = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

	// bookkeeping counts writes, or is in the object's id.
	bookkeeping = []string{
		"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid", "metadata.resourceVersion",
		"metadata.generation", "metadata.managedFields", "metadata.creationTimestamp",
	}
)

// maxValue keeps a large file in a ConfigMap from filling the history.
const maxValue = 4 << 10

// A speller writes objects down without what no two runs share, however alike they go.
type speller struct {
	// generated maps each name that the API server made up to its generateName, and
	// living each UID of an object that exists to that object.
	generated map[string]string
	living    map[string]id
	nodes     []string

	names *strings.Replacer
}

// name replaces the made-up names within a text. A generateName may itself hold one.
func (sp *speller) name(text string) string {
	if sp.names == nil {
		var pairs []string
		for _, name := range slices.SortedFunc(maps.Keys(sp.generated), func(a, b string) int { return len(b) - len(a) }) {
			pairs = append(pairs, name, sp.generated[name]+"*")
		}
		for _, node := range sp.nodes {
			pairs = append(pairs, node, roleOf(node)+"-*")
		}
		sp.names = strings.NewReplacer(pairs...)
	}
	// The bound is for an object whose generateName holds its own name.
	for range 8 {
		before := text
		if text = sp.names.Replace(text); text == before {
			break
		}
	}
	return text
}

func (sp *speller) id(o id) id {
	plain := func(text string) string { return uidPattern.ReplaceAllString(sp.name(text), "*") }
	return id{o.Resource, plain(o.Namespace), plain(o.Name)}
}

func (sp *speller) text(text string) string {
	return uidPattern.ReplaceAllStringFunc(timePattern.ReplaceAllString(sp.name(text), "<time>"), func(uid string) string {
		// This keeps a reference to a deleted namesake apart from one to the living object.
		if o, ok := sp.living[uid]; ok {
			return "<uid of " + sp.id(o).String() + ">"
		}
		return "<uid>"
	})
}

// object spells an object as a value for each path.
func (sp *speller) object(name id, u *unstructured.Unstructured) object {
	o := object{ID: sp.id(name), Fields: map[string]string{}}
	if u.GetDeletionTimestamp() != nil {
		o.Awaits = u.GetFinalizers()
	}
	put := func(path, value string) {
		secret := name.Resource == "secrets" && (strings.HasPrefix(path, "data.") || strings.HasSuffix(path, "/last-applied-configuration"))
		switch {
		case secret:
			value = digest(value)
		case len(value) > maxValue:
			value = strings.ToValidUTF8(value[:maxValue], "") + digest(value)
		}
		o.Fields[path] = value
	}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		if slices.Contains(bookkeeping, path) {
			return
		}
		switch v := value.(type) {
		case nil:
		case map[string]any:
			for key, inner := range v {
				walk(strings.TrimPrefix(path+"."+sp.text(key), "."), inner)
			}
		case []any:
			if set, ok := sp.scalars(v); ok && len(v) > 0 {
				put(path, set)
				return
			}
			for i, key := range sp.keys(v) {
				walk(path+"["+key+"]", v[i])
			}
		case int64:
			if strings.HasSuffix(path, ".observedGeneration") {
				put(path, map[bool]string{true: "current", false: "behind"}[v >= u.GetGeneration()])
			} else {
				put(path, strconv.FormatInt(v, 10))
			}
		default:
			put(path, sp.text(fmt.Sprint(v)))
		}
	}
	walk("", u.Object)
	return o
}

// digestKey keeps a weak password from being guessed from a history. A run and its baselines are made by one process.
var digestKey = []byte(rand.Text())

func digest(value string) string { return fmt.Sprintf("<digest %012x>", keyedHash(value)) }

// keyedHash has 48 bits, which any reader of JSON keeps.
func keyedHash(value string) uint64 {
	mac := hmac.New(sha256.New, digestKey)
	mac.Write([]byte(value))
	return binary.BigEndian.Uint64(mac.Sum(nil)) >> 16
}

// scalars spells a list of plain values in sorted order, since many come from a map's keys.
func (sp *speller) scalars(list []any) (string, bool) {
	var values []string
	for _, item := range list {
		switch item.(type) {
		case map[string]any, []any:
			return "", false
		}
		values = append(values, sp.text(fmt.Sprint(item)))
	}
	slices.Sort(values)
	return "[" + strings.Join(values, ", ") + "]", true
}

// keys tells a list's items apart by their names or types if it can, and otherwise by their places.
func (sp *speller) keys(list []any) []string {
	for _, field := range []string{"name", "type"} {
		var keys []string
		for _, item := range list {
			fields, _ := item.(map[string]any)
			if key, ok := fields[field].(string); ok && !slices.Contains(keys, sp.text(key)) {
				keys = append(keys, sp.text(key))
			}
		}
		if len(keys) == len(list) {
			return keys
		}
	}
	keys := make([]string, len(list))
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	return keys
}
