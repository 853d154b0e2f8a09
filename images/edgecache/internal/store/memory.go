package store

import (
	"maps"
	"math"
	"sync"
)

// memory is a copy of the objects that the kubelet reads most often, by their file.
type memory struct {
	mu      sync.Mutex
	entries map[string]Entry
}

func keptInMemory(file string) bool {
	return within(file, "kubelet/nodes.v1.core") || within(file, "kubelet/leases.v1.coordination.k8s.io")
}

func (m *memory) get(file string) (Entry, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, ok := m.entries[file]
	return e, ok
}

func (m *memory) put(file string, e Entry) {
	if !keptInMemory(file) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if old, ok := m.entries[file]; !ok || e.supersedes(old) {
		m.entries[file] = e
	}
}

// dropUpTo removes the entries at or below a path that are no newer than the version.
func (m *memory) dropUpTo(path string, version uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.entries, func(file string, e Entry) bool { return within(file, path) && e.version <= version })
}

// forget sends reads back to the disk. A write that reports an error may still have changed it.
func (m *memory) forget(path string) { m.dropUpTo(path, math.MaxUint64) }
