package glob_test

import (
	"path"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/internal/glob"
)

func TestAPatternOfPathMatchKeepsItsMeaning(t *testing.T) {
	names := []string{"a", "b", "!", "ab", "a/b", "{a,b}", "{", "*", ".a", "a.json", "/v1/x", "/v1/x/y", "é"}
	for _, pattern := range []string{
		"*", "?", "a*", "*/*", "a**", "*.json", "[a-b]", "[^a]", "[!a]", "{a,b}", "{", `\{`, `\*`, "/v1/*", "/v1/*/y",
	} {
		assert.True(t, glob.Valid(pattern), pattern)
		for _, name := range names {
			want, _ := path.Match(pattern, name)
			assert.Equal(t, want, glob.Match(pattern, name), "%s on %s", pattern, name)
		}
	}
	assert.False(t, glob.Valid("[a"))
}

func TestTwoStarsStandForAnyNumberOfElements(t *testing.T) {
	for _, pattern := range []string{"/v1/x/**", "/v1/*/**", "/**", "/**/x/**"} {
		for _, name := range []string{"/v1/x", "/v1/x/", "/v1/x/y", "/v1/x/y/z"} {
			assert.True(t, glob.Match(pattern, name), "%s on %s", pattern, name)
		}
	}
	assert.False(t, glob.Match("/v1/x/**", "/v1/xy"))
}
