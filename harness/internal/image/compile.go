package image

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// compile returns the path of p's static binary for the engine's platform.
func (s *Store) compile(ctx context.Context, p program) (string, error) {
	built := p.key(s.arch)
	return s.cached(ctx, p.name, built, func(scratch, out string) error {
		if binary, err := fs.ReadFile(s.prebuilt, "prebuilt/"+s.arch+"/"+p.name+"-"+built); err == nil {
			return os.WriteFile(out, binary, 0o755)
		}
		if _, err := exec.LookPath("go"); err != nil {
			return fmt.Errorf("%s is built from source, which needs Go on the PATH: %w", p.name, err)
		}
		defer s.announce(fmt.Sprintf("compiling %s for linux/%s", p.name, s.arch))()
		for name, content := range p.files {
			path := filepath.Join(scratch, filepath.FromSlash(name))
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				return err
			}
			if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
				return err
			}
		}
		cmd := command(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w "+p.ldflags, "-o", out, p.pkg)
		cmd.Dir = scratch
		// The user's GOFLAGS and workspace are meant for their own module; their proxy and cache settings are kept.
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+s.arch, "GOFLAGS=-mod=readonly", "GOWORK=off")
		if _, err := output(ctx, cmd); err != nil {
			return fmt.Errorf("compile %s: %w", p.name, err)
		}
		return nil
	})
}

// command prepares a tool that is interrupted rather than killed when ctx ends, so that it can clean up after itself.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

// output runs cmd and returns its standard output. The error ends with the last lines of its standard error.
func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		return "", fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, strings.Join(lines[max(0, len(lines)-20):], "\n"))
	}
	return string(stdout), nil
}
