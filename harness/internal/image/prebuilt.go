package image

import (
	"context"
	"embed"
	"io"
	"os"
	"path/filepath"

	"github.com/aftershock/aftershock"
)

// released holds, in a release, what Prebuild wrote to prebuilt/ARCH for the release's own architecture.
// In any other build it is empty.
var released embed.FS

// Prebuilt reports whether this program carries those of its images for an engine of that architecture, and so needs no Go.
func Prebuilt(arch string) bool {
	entries, _ := released.ReadDir("prebuilt/" + arch)
	return len(entries) > 0
}

// Prebuild compiles the program of each image, Kubernetes apart, into dir, for a release to embed.
func Prebuild(ctx context.Context, arch, dir string, progress io.Writer) error {
	settings, err := readSettings()
	if err != nil {
		return err
	}
	s := &Store{settings: settings, arch: arch, source: aftershock.Source, prebuilt: released, progress: progress}
	return s.prebuild(ctx, dir)
}

func (s *Store) prebuild(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range s.programNames() {
		p, err := s.program(name)
		if err != nil {
			return err
		}
		binary, err := s.compile(ctx, p)
		if err != nil {
			return err
		}
		content, err := os.ReadFile(binary)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(binary)), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
