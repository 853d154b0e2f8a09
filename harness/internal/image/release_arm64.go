//go:build release

package image

import "embed"

//go:embed prebuilt/arm64
var embedded embed.FS

func init() { released = embedded }
