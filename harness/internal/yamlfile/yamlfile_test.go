package yamlfile

import (
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// TestMain seeds the property tests. -rapid.seed=0 draws other cases each time.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type address struct {
	Host string `yaml:"host" doc:"Where."`
	Port int    `yaml:"port,omitempty" min:"1" max:"65535"`
}

type sampleFile struct {
	Version int               `yaml:"version"`
	Text    string            `yaml:"text,omitempty"`
	Mode    string            `yaml:"mode,omitempty" enum:"stall,refuse"`
	Count   int               `yaml:"count,omitempty"`
	On      bool              `yaml:"on,omitempty"`
	Wait    time.Duration     `yaml:"wait,omitempty"`
	Words   []string          `yaml:"words,omitempty"`
	Env     map[string]string `yaml:"env,omitempty"`
	Places  []address         `yaml:"places,omitempty"`
	Object  map[string]any    `yaml:"object,omitempty"`
}

func read(text string) (sampleFile, error) {
	var s sampleFile
	f, err := Parse("f.yaml", []byte(text), 1)
	if err != nil {
		return s, err
	}
	f.Decode(f.Root, "the file", &s)
	return s, f.Err()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "version: 1\ntext: |\n  two\n  lines\nwords: [\"1.10\", \"no\", \"true\", \"007\", é]\nplaces:\n  - {host: a, port: 80}\n  - {host: b, port: 80}\n"
	want := sampleFile{Version: 1, Text: "two\nlines\n", Words: []string{"1.10", "no", "true", "007", "é"}, Places: []address{{"a", 80}, {"b", 80}}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           utf16,
		"no last newline":  strings.TrimSuffix(clean, "\n"),
		"document marks":   "# head\n---\n" + clean + "...\n",
		"trailing mark":    "---\n" + clean + "---\n# nothing\n",
		"directive":        "%YAML 1.2\n---\n" + clean,
		"comments":         strings.ReplaceAll(clean, "}\n", "} # why\n\n# more\n"),
		"tabs between":     strings.NewReplacer(": 80", ":\t80", "}\n", "}\t# why\n", "host: a,", "host: a\t,").Replace(clean),
		"unquoted":         strings.ReplaceAll(clean, `"`, ""),
		"tag":              strings.Replace(clean, `"1.10"`, "!!str 1.10", 1),
		"anchor":           strings.NewReplacer("a, port: 80", "a, port: &p 80", "b, port: 80", "b, port: *p").Replace(clean),
		"merge":            strings.NewReplacer("- {host: a", "- &a {host: a", "{host: b, port: 80}", "host: b\n    <<: *a").Replace(clean),
		"merge of a list":  strings.NewReplacer("- {host: a", "- &a {host: a", "{host: b, port: 80}", "{<<: [{host: b}, *a]}").Replace(clean),
		"tabs left over":   strings.ReplaceAll(clean, "}\n", "}\n\t\n\t# why\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"unindented list":  strings.ReplaceAll(clean, "  - ", "- "),
		"keys of no value": clean + "env:\ncount:\nmode:\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(text)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestTextThatParsersDisagreeOn(t *testing.T) {
	for text, want := range map[string][]any{
		`{"version": 1, "object": {"a": ["x\/y", "\ud83d\uDE00", "\\ud83d\\ude00"]}}`:   {"x/y", "😀", `\ud83d\ude00`},
		"version: 1\nobject: {a: [/api?x=1, ::1, :80, http://x:80/y, a\tb, \"a\tb\"]}":  {"/api?x=1", "::1", ":80", "http://x:80/y", "a\tb", "a\tb"},
		"version: 1\nobject: {a: [1234e56, 08, 2026-01-02, 1:30, <<, 0x1f, 1.5e3, -0]}": {"1234e56", "08", "2026-01-02", "1:30", "<<", 31.0, 1500.0, 0.0},
	} {
		got, err := read(text)
		require.NoError(t, err)
		assert.Equal(t, want, got.Object["a"])
	}
}

func TestObjectsAreAsJSONWouldDecodeThem(t *testing.T) {
	got, err := read("version: 1\nobject: {n: 3, mode: 0644, f: 1.5, s: \"3\", no: no, b: true, z: null, l: [], m: {1: a}}")
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"n": 3.0, "mode": 420.0, "f": 1.5, "s": "3", "no": "no", "b": true, "z": nil, "l": []any{}, "m": map[string]any{"1": "a"}}, got.Object)
}

func TestErrors(t *testing.T) {
	const v = "version: 1\n"
	for text, want := range map[string]string{
		"":                                 `1:1: the file is empty; start with the keys version, name and suite`,
		"# only\n---\n":                    `1:1: the file is empty; start with the keys version, name and suite`,
		"- a":                              `1:1: the file holds a list, not a mapping; start with "version: 1"`,
		"text: a":                          `1:1: the file lacks the key "version"; add version: <integer>`,
		"new: 1\nversion: 2":               `2:10: version 2 is newer than this program, which reads version 1; upgrade Aftershock`,
		"version: 0":                       `1:10: there is no version 0; write "version: 1"`,
		v + "---\n" + v:                    `2:1: the file holds more than one document; give each a file of its own`,
		v + "text: a\x00\n":                `2:8: YAML cannot hold this control character; remove it, or save the file as UTF-8`,
		v + "text: caf\xe9\n":              `2:10: this is not UTF-8 text; save the file as UTF-8`,
		v + "txet: a":                      `2:1: unknown key "txet"; did you mean "text"?`,
		v + "text: a\ntext: b":             `3:1: duplicate key "text", first given on line 2; remove one of them`,
		v + "mode: stal":                   `2:7: unknown mode "stal"; did you mean "stall"?`,
		v + "mode: \"\\e[2J\"":             `2:7: unknown mode "\x1b[2J"; use one of: refuse, stall`,
		v + "count: three":                 `2:8: count must be a whole number, not "three"; write one such as 1`,
		v + "count: 1.5":                   `2:8: count must be a whole number, not "1.5"; write one such as 1`,
		v + "count: \"3\"":                 `2:8: count must be a whole number, not "3"; remove the quotes`,
		v + "count: -1":                    `2:8: count is too small at -1; use 0 or more`,
		v + "count: 9223372036854775808":   `2:8: count is out of range at "9223372036854775808"; use a number nearer to zero`,
		v + "on: yes":                      `2:5: on must be a boolean, not "yes"; write true or false, without quotes`,
		v + "wait: 5":                      `2:7: wait must be a duration, not "5"; write a number with a unit, such as 500ms, 2s or 1m30s`,
		v + "text: null":                   `2:7: text is null, which YAML reads as no value; put it in quotes, or give another`,
		v + "text: [a]":                    `2:7: text must be text, not a list; give one value, in quotes if it holds brackets or a colon`,
		v + "words: a":                     `2:8: words must be a list, not "a"; put it in [brackets], or start each item's line with "- "`,
		v + "env:\n  A:\n":                 `3:3: "A" in env has no value, and must be text; write it after the colon`,
		v + "places: [{hots: a}]":          `2:11: unknown key "hots"; did you mean "host"?`,
		v + "places: [{host:/a}]":          `2:11: unknown key "host:/a"; put a space after the colon`,
		v + "places: [{host: a, port: 0}]": `2:26: port is too small at 0; use 1 or more`,
		v + "text: *nowhere":               `2:7: this is an alias, but no anchor of its name comes before it; if it is text, put it in quotes`,
		v + "words: &a [*a]":               `2:12: this is an alias, but no anchor of its name comes before it; if it is text, put it in quotes`,
		v + "text: !include x":             `2:7: the tag "!include" is not supported here; remove it, or put the text in quotes`,
		v + "on: !!bool maybe":             `2:5: the tag "!!bool" is not supported here; remove it, or put the text in quotes`,
		v + "env: {<<: a}":                 `2:11: "<<" merges mappings, not "a"; give it an alias of a mapping`,
		v + "object: {a: .inf}":            `2:13: JSON has no number ".inf"; put it in quotes`,
	} {
		for _, lineBreak := range []string{"\n", "\r\n"} {
			_, err := read(strings.ReplaceAll(text, "\n", lineBreak))
			require.EqualError(t, err, "f.yaml:"+want, "%q", text)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	const v = "version: 1\n"
	for text, want := range map[string]string{
		v + "env:\n\tA: b\n":              `3:1: bad YAML: .*; indent with spaces, not tabs$`,
		v + "text: a: b\n":                `2:8: bad YAML: .*in quotes$`,
		v + "places: [{host: a port: 1}]": `2:23: bad YAML: .*commas`,
		v + "text a\ncount: 1\n":          `2:1: bad YAML: could not find expected ':'`,
		v + "env: {A: b\n\ncount: 1\n":    `4:\d+: bad YAML: .* that starts on line 2;`,
		v + "words: [${node}]\n":          `2:10: .*put text that holds "\$\{" in quotes`,
		"```yaml\nversion: 1\n```\n":      `1:1: .*Markdown fence`,
		"version:\u00a01\ntext: a\n":      `\d:\d+: .*no-break spaces`,
	} {
		_, err := read(text)
		assert.Regexp(t, "^f.yaml:"+want, err)
	}
}

func TestAllErrorsComeAtOnceInOrder(t *testing.T) {
	_, err := read("count: x\nversion: 1\nplaces:\n  - &p {host: a, port: -1}\n  - *p\ncount: 2\nwiat: 1s\n")
	require.Error(t, err)
	var places []string
	for line := range strings.Lines(err.Error()) {
		places = append(places, strings.Fields(line)[0])
	}
	assert.Equal(t, []string{"f.yaml:1:8:", "f.yaml:4:24:", "f.yaml:6:1:", "f.yaml:7:1:"}, places)
}

func numbered(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i, i+1)
	}
	return b.String()
}

// excessive holds the costliest files that we know, by a part of their refusal.
var excessive = map[string]struct{ text, refusal string }{
	"size":              {strings.Repeat("#", MaxBytes+1), "larger than 512 KiB"},
	"brackets":          {strings.Repeat("[", MaxBytes), "depth"},
	"dashes":            {strings.Repeat("- ", MaxBytes/2), "depth"},
	"nesting":           {strings.Repeat("[", 9000) + strings.Repeat("]", 9000), "nested more than 64 deep"},
	"tokens":            {"count: [" + strings.Repeat("a,", MaxBytes/2-8) + "]", "must be a whole number"},
	"keys":              {numbered(20_000, "k%d: %d\n"), "more than 1000 keys"},
	"long key":          {strings.Repeat("k", 400_000) + ": [" + strings.Repeat("a,", 20_000) + "]", "unknown key"},
	"longest path":      {strings.Repeat("k", 990) + ": [" + strings.Repeat("a,", 24_000) + "]", "unknown key"},
	"documents":         {strings.Repeat("---\na\n", 20_000), "more than one document"},
	"empty items":       {"words:\n" + strings.Repeat("-\n", 49_000), "more than 200 errors"},
	"laughs":            {"k0: &a0 [x, x]\n" + numbered(40, "k%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n"), "aliases expand to more than 2 MiB"},
	"long aliases":      {"text: &a " + strings.Repeat("x", 400_000) + "\nwords: [" + strings.Repeat("*a, ", 1000) + "]", "aliases expand"},
	"deep aliases":      {"k0: &a0 [x]\n" + numbered(100, "k%[2]d: &a%[2]d [*a%[1]d]\n"), "nested more than 64 deep"},
	"merges":            {"k0: &a0 {x: y}\n" + numbered(900, "k%[2]d: &a%[2]d {<<: *a%[1]d, k%[1]d: y}\n"), "aliases expand"},
	"stray aliases":     {"words: [" + numbered(4000, "&anchor%d %d, ") + numbered(4000, "*anchor%dx%d, ") + "]", "no anchor of its name"},
	"blank lines":       {strings.Repeat("\n", MaxBytes), "the file is empty"},
	"comments":          {strings.Repeat("#\n", MaxBytes/2), "the file is empty"},
	"open quote":        {"text: \"" + strings.Repeat("a \n ", MaxBytes/4-4), "bad YAML"},
	"spaces":            {"count: \"a" + strings.Repeat(" \t", MaxBytes/2-8) + "a\"", "must be a whole number"},
	"tabs in a line":    {"count: \"" + strings.Repeat("a\t", MaxBytes/2-8), "bad YAML"},
	"blanks in a block": {"count: |\n" + strings.Repeat(" a"+strings.Repeat("\n", 64), 7900), "must be a whole number"},
	"long block":        {"count: |\n" + strings.Repeat(" a\n", MaxBytes/3-4), "must be a whole number"},
	"long plain":        {"count: " + strings.Repeat("a-:<", MaxBytes/4-4), "must be a whole number"},
}

func TestLimits(t *testing.T) {
	for name, c := range excessive {
		t.Run(name, func(t *testing.T) {
			_, err := read(c.text)
			require.ErrorContains(t, err, c.refusal)
			assert.Regexp(t, `^f.yaml:\d+:\d+: `, err)
			assert.Less(t, len(err.Error()), 256<<10)
		})
	}
}

func BenchmarkRefusal(b *testing.B) {
	for name, c := range excessive {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = read(c.text)
			}
		})
	}
}

func TestWhatIsPrintedReadsBack(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a1 :#,'"<*&!|>?.=_e\n\t{}\[\]\\-]{0,6}`), rapid.SampledFrom([]string{"null", "~", "no", "0x1f", "0_o7", "1e3", "<<", ".inf", "\u0085\x7f"}))
	rapid.Check(t, func(t *rapid.T) {
		want := sampleFile{
			Version: 1,
			Text:    text.Draw(t, "text"),
			Wait:    time.Duration(rapid.Int64Min(0).Draw(t, "wait")),
			Words:   rapid.SliceOfN(text, 1, 3).Draw(t, "words"),
			Env:     rapid.MapOfN(text, text, 1, 3).Draw(t, "env"),
			Object:  map[string]any{"x": rapid.Float64Range(-1e30, 1e30).Draw(t, "x"), "y": []any{text.Draw(t, "y"), nil, true}},
		}
		n := Encode(want)
		var block strings.Builder
		for _, p := range n.Pairs {
			fmt.Fprintf(&block, "%s: %s\n", p.Key.Flow(), p.Value.Value())
		}
		for _, printed := range []string{n.Flow(), n.JSON(), block.String()} {
			got, err := read(printed)
			require.NoError(t, err, printed)
			require.Equal(t, want, got, printed)
		}
	})
}

func TestLinesOfTextArePrintedAsLines(t *testing.T) {
	want := sampleFile{Version: 1, Text: "{\"a\": [\n  # b \n]}\n", Env: map[string]string{"indented": " a\nb\n"}}
	printed := Encode(want).Block()
	require.Contains(t, printed, "text: |\n  {\"a\": [\n    # b \n  ]}\n")
	got, err := read(printed)
	require.NoError(t, err, printed)
	require.Equal(t, want, got, printed)
}

func TestFields(t *testing.T) {
	type outer struct {
		address `yaml:",inline"`
		Others  []address `yaml:"others,omitempty"`
		Hidden  string    `yaml:"-"`
	}
	fields := Fields(reflect.TypeFor[outer]())
	require.Equal(t, []string{"host", "port", "others"}, names(fields))
	assert.True(t, fields[0].Required)
	assert.Equal(t, "Where.", fields[0].Doc)
	assert.Equal(t, []string{"integer", "1", "65535"}, []string{fields[1].TypeName(), fields[1].Min, fields[1].Max})
	assert.Equal(t, "list of mapping", fields[2].TypeName())
	assert.Equal(t, []string{"host", "port"}, names(fields[2].Nested()))
	assert.Nil(t, fields[0].Nested())
}
