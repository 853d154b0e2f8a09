// Package fleet is a device controller, whatever its devices speak: the desired configs, a journal of every edit,
// poll and report, and the operators' API to both.
package fleet

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
	"github.com/aftershock/aftershock/images/internal/statefile"
)

var errConflict = errors.New("the config has changed: read it again and repeat the edit")

// Settings are the same for every device.
type Settings struct {
	// JournalSize is how many records are kept for each device.
	JournalSize int
	BootReason  string
	// LateHeartbeatUndoesReconnect is the one defect.
	LateHeartbeatUndoesReconnect bool
}

// A Fleet is every device that has a config.
type Fleet struct {
	dir      string
	settings Settings

	// editing is held across the disk write, so that a slow disk delays edits and never polls.
	editing sync.Mutex
	mu      sync.Mutex
	devices map[string]*Device
}

// Open reads the configs that a directory keeps.
func Open(dataDir string, s Settings) (*Fleet, error) {
	f := &Fleet{dir: filepath.Join(dataDir, "devices"), settings: s, devices: map[string]*Device{}}
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err != nil {
		return nil, err
	}
	// A crash can leave an edit renamed but not synced. Once served it must never be lost.
	if err := statefile.SyncDir(f.dir); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok {
			continue
		}
		config, err := statefile.Load[deviceapi.Config](f.path(name))
		if err != nil {
			return nil, fmt.Errorf("device %s: %w", name, err)
		}
		f.devices[name] = newDevice(config, s)
	}
	return f, nil
}

func (f *Fleet) path(name string) string { return filepath.Join(f.dir, name+".json") }

// Device returns nil for one that has no config.
func (f *Fleet) Device(name string) *Device {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.devices[name]
}

// edit makes spec the device's config, if base is still its generation (0 for a new device).
func (f *Fleet) edit(name string, base int64, spec deviceapi.Spec) (deviceapi.Config, error) {
	f.editing.Lock()
	defer f.editing.Unlock()
	d := f.Device(name)
	var current int64
	if d != nil {
		current = d.Desired().Generation
	}
	if base != current {
		return deviceapi.Config{}, errConflict
	}
	config := deviceapi.Config{Generation: base + 1, Spec: spec}
	config.Hash = deviceapi.Digest(deviceapi.Encode(config))
	if err := statefile.Save(f.path(name), config); err != nil {
		return deviceapi.Config{}, err
	}
	if d != nil {
		d.setDesired(config)
		return config, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.devices[name] = newDevice(config, f.settings)
	return config, nil
}
