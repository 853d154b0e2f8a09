package configdeferral

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness"
)

// device looks at the device's real processes and files. It takes the agent's word only for
// having finished its boot.
type device struct {
	world  harness.World
	node   harness.Node
	health *http.Client
}

func newDevice(w harness.World) device {
	node := w.Nodes(deviceRole)[0]
	return device{world: w, node: node, health: node.Client("health")}
}

// inspect takes a sight, whose volumes go by their entries, and reads the backup file. Known are the last one's entries.
func (d device) inspect(ctx context.Context, known []string) (s sight, backup []byte, err error) {
	if !d.node.Running() {
		return s, nil, fmt.Errorf("device: %w", errDown)
	}
	ctx, cancel := context.WithTimeout(ctx, d.world.Timing("call"))
	defer cancel()
	s.Began = d.world.Now()
	readyBefore := d.ready(ctx)
	if s.Apps, err = d.apps(ctx); err != nil {
		return s, nil, err
	}
	if s.Volumes, err = d.volumes(ctx, known); err != nil {
		return s, nil, err
	}
	if s.OS, err = d.osVersion(ctx); err != nil {
		return s, nil, err
	}
	if file := d.world.Setting("backup-file"); file != "" {
		if backup, err = d.node.ReadFile(ctx, file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, nil, err
		}
	}
	s.Ready = readyBefore && d.ready(ctx)
	return s, backup, ctx.Err()
}

func (d device) ready(ctx context.Context) bool {
	if !d.node.Running() {
		return false
	}
	_, err := exchange(ctx, d.health, http.MethodGet, "http://device"+d.world.Setting("ready-path"), nil)
	return err == nil
}

func (d device) apps(ctx context.Context) ([]app, error) {
	processes, err := d.node.Processes(ctx)
	var apps []app
	for _, p := range processes {
		if name := valueAfter(p.Args, d.world.Setting("app-name-prefix")); name != "" {
			apps = append(apps, app{Name: name, Version: valueAfter(p.Args, d.world.Setting("app-version-prefix"))})
		}
	}
	return apps, err
}

// volumes asks for the known ones by name too: a listing that races with a removal can come back
// short, and must not pass for the loss of a neighbour's data.
func (d device) volumes(ctx context.Context, known []string) (map[string]string, error) {
	dir, file := d.world.Setting("volumes-dir"), d.world.Setting("volume-file")
	files, err := d.node.Files(ctx, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	volumes := map[string]string{}
	names := slices.Clone(known)
	for _, f := range files {
		if f.Dir == (file != "") && !strings.Contains(f.Path, "/") && !strings.HasPrefix(f.Path, ".") {
			volumes[f.Path] = ""
			names = append(names, f.Path)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		data, err := d.node.ReadFile(ctx, path.Join(dir, name, file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		// A disk that is still blank has no data to lose.
		if len(bytes.Trim(data, "\x00")) > 0 {
			volumes[name] = fmt.Sprintf("%.6x", sha256.Sum256(data))
		}
	}
	return volumes, nil
}

func (d device) osVersion(ctx context.Context) (string, error) {
	release, err := d.node.ReadFile(ctx, d.world.Setting("os-release"))
	return strings.Trim(valueAfter(strings.Split(string(release), "\n"), "VERSION_ID="), `"`), err
}

// volumesOnDisk returns the directory of the volumes relative to the disk that holds it.
func (d device) volumesOnDisk() string {
	dir := path.Clean(d.world.Setting("volumes-dir"))
	for _, disk := range d.node.Disks() {
		if rest, ok := strings.CutPrefix(dir+"/", disk+"/"); ok {
			return path.Clean(rest)
		}
	}
	return dir
}

func valueAfter(words []string, prefix string) string {
	for _, w := range words {
		if value, ok := strings.CutPrefix(w, prefix); ok {
			return value
		}
	}
	return ""
}
