// Package aftershock holds the sources of the images that the harness builds.
// To write or run tests, import the harness package instead.
package aftershock

import "embed"

// Source lets an installed binary, or a test in another module, build the images with no checkout at hand.
// Its layout may change in any release.
//
//go:embed go.mod go.sum images internal examples/operator/*.go
var Source embed.FS
