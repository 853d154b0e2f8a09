// Package aftershock holds the files that are built into the program.
// To write or run tests, import the harness package instead.
package aftershock

import "embed"

// Source lets an installed binary, or a test in another module, build the images and find the shipped fixtures and
// targets with no checkout at hand. It is exported only because go:embed cannot reach upwards; its layout may change in any release.
//
//go:embed go.mod go.sum images internal examples/operator/*.go fixtures/*/*.yaml targets/*.yaml
var Source embed.FS
