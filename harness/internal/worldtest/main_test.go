package worldtest

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aftershock/aftershock/harness"
)

const (
	// envImage passes the name of the test's image to the processes that it starts.
	envImage = "WORLDTEST_IMAGE"
	// envMain makes the test binary be the command line.
	envMain = "WORLDTEST_MAIN"
)

func notesImage() string { return os.Getenv(envImage) }

func TestMain(m *testing.M) {
	if os.Getenv(envMain) != "" {
		os.Exit(harness.Main(notesSuite()))
	}
	flag.Parse()
	if err := withImage(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withImage(m *testing.M) error {
	name := "localhost/aftershock-test/notes:" + strings.ToLower(rand.Text())
	if err := os.Setenv(envImage, name); err != nil {
		return err
	}
	if !testing.Short() {
		if err := buildImage(name); err != nil {
			return err
		}
		defer func() { _, _ = docker(nil, "image", "rm", name) }()
	}
	m.Run()
	return nil
}

// buildImage makes an image with no shell, a user other than root, and data already in its directory.
func buildImage(name string) error {
	dir, err := os.MkdirTemp("", "worldtest")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	arch, err := docker(nil, "version", "--format", "{{.Server.Arch}}")
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-trimpath", "-o", dir, "./testdata/notes")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	binary, err := os.ReadFile(filepath.Join(dir, "notes"))
	if err != nil {
		return err
	}
	var root bytes.Buffer
	archive := tar.NewWriter(&root)
	for _, f := range []struct{ name, data string }{{"notes", string(binary)}, {"data/", ""}, {"data/shipped", "old"}} {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Size: int64(len(f.data)), Mode: 0o755, Uid: 1234, Gid: 1234}); err != nil {
			return err
		}
		if _, err := archive.Write([]byte(f.data)); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	_, err = docker(root.Bytes(), "import", "--change", `ENTRYPOINT ["/notes"]`, "--change", "USER 1234:1234", "-", name)
	return err
}

func docker(stdin []byte, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("docker", args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("docker %s: %w: %s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
