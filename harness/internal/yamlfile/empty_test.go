package yamlfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEmptyTextIsToldFromNoKey(t *testing.T) {
	type wait struct {
		Version int    `yaml:"version"`
		Field   string `yaml:"field,omitempty" empty:"-"`
		Equals  string `yaml:"equals,omitempty" empty:"Empty"`
		Empty   bool   `yaml:"-"`
	}
	read := func(text string) (w wait, err error) {
		f, err := Parse("f.yaml", []byte(text), 1)
		require.NoError(t, err)
		f.Decode(f.Root, "the file", &w)
		return w, f.Err()
	}
	for text, want := range map[string]wait{
		`{version: 1}`:             {Version: 1},
		`{version: 1, equals: a}`:  {Version: 1, Equals: "a"},
		`{version: 1, equals: ""}`: {Version: 1, Empty: true},
	} {
		got, err := read(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, text, Encode(got).Flow())
	}
	_, err := read("version: 1\nequals:\nfield: ''")
	require.ErrorContains(t, err, "equals has no value")
	assert.ErrorContains(t, err, "field is empty")
}
