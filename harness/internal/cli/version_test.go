package cli

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheVersionIsOfTheCodeThatWasBuilt(t *testing.T) {
	importing := func(replace *debug.Module) debug.BuildInfo {
		ours := &debug.Module{Path: module, Version: "v0.2.0", Replace: replace}
		return debug.BuildInfo{Main: debug.Module{Path: "example.com/theirs", Version: "v9.0.0"}, Deps: []*debug.Module{ours}}
	}
	for want, info := range map[string]debug.BuildInfo{
		"v0.1.0+dirty":                 {Main: debug.Module{Path: module, Version: "v0.1.0+dirty"}},
		"(devel)":                      {},
		"v0.2.0":                       importing(nil),
		"from ../fork":                 importing(&debug.Module{Path: "../fork"}),
		"from example.com/fork v0.3.0": importing(&debug.Module{Path: "example.com/fork", Version: "v0.3.0"}),
	} {
		assert.Equal(t, want, moduleVersion(&info))
	}
}
