// Command prebuild compiles, for each architecture that it is given, the programs that a build with the tag "release"
// embeds. Run it at the root of the module.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/aftershock/aftershock/harness/internal/image"
)

const dir = "harness/internal/image/prebuilt"

func main() {
	if err := os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
	for _, arch := range os.Args[1:] {
		if err := image.Prebuild(context.Background(), arch, filepath.Join(dir, arch), os.Stderr); err != nil {
			log.Fatal(err)
		}
	}
}
