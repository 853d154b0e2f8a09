package store

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

const manifestPrefix = "%list%"

// A manifest records that a whole list was stored. Without it, a directory of objects could be any part of one.
type manifest struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"objectKind"`
	Version    uint64 `json:"listedAt"`
	// Files are the list's items, as sorted paths below the store's root.
	Files []string `json:"files"`
}

func manifestFile(dir string, s Selector) string {
	if s.key == "" {
		return path.Join(dir, manifestPrefix)
	}
	return path.Join(dir, fmt.Sprintf("%s%x", manifestPrefix, sha256.Sum256([]byte(s.key))))
}

func isManifest(file string) bool { return strings.HasPrefix(path.Base(file), manifestPrefix) }

func newManifest(l List, files []string) manifest {
	return manifest{APIVersion: formatVersion, Kind: l.Kind, Version: l.Version, Files: slices.Sorted(slices.Values(files))}
}

func decodeManifest(data []byte) (manifest, error) {
	var m manifest
	if json.Unmarshal(data, &m) != nil || m.APIVersion != formatVersion {
		return manifest{}, errDamaged
	}
	return m, nil
}

func (m manifest) lists(file string) bool {
	_, found := slices.BinarySearch(m.Files, file)
	return found
}

// manifests holds the manifests that bear on one operation, by their file.
type manifests map[string]manifest

// newest returns the latest list that covers dir and took in all that the selector matches.
func (ms manifests) newest(dir string, s Selector) (m manifest, filtered, found bool) {
	for _, d := range []string{dir, path.Dir(dir)} {
		for _, candidate := range []Selector{s, {}} {
			if next, ok := ms[manifestFile(d, candidate)]; ok && (!found || next.Version > m.Version) {
				m, filtered, found = next, candidate.key != "", true
			}
		}
	}
	return m, filtered, found
}

// ruleOut reports whether a complete list shows that the object, as it was at that version, has since been deleted.
func (ms manifests) ruleOut(file string, version uint64) bool {
	m, _, found := ms.newest(path.Dir(file), Selector{})
	return found && m.Version >= version && !m.lists(file)
}
