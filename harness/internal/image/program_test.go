package image

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock"
)

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func keyOf(t *testing.T, source fs.FS, name string) string {
	t.Helper()
	r, err := (&Store{source: source, arch: "amd64"}).recipe(name)
	require.NoError(t, err)
	return r.key
}

func smallModule() fstest.MapFS {
	return fstest.MapFS{
		"go.mod":                      file("module " + modulePath + "\ngo 1.26.0\nrequire example.com/lib v1.0.0\n"),
		"go.sum":                      file(""),
		"images/app/main.go":          file(`package main; import _ "` + modulePath + `/internal/wire"`),
		"images/app/main_test.go":     file("package main"),
		"images/other/main.go":        file("package main"),
		"images/internal/doc.go":      file("package internal"),
		"images/tested/only_test.go":  file("package main"),
		"internal/wire/wire.go":       file(`package wire; import (_ "embed"; _ "example.com/lib")`),
		"internal/wire/assets/a.txt":  file("a"),
		"internal/wire/testdata/b.in": file("b"),
		"internal/unused/unused.go":   file("package unused"),
	}
}

func TestKeyFollowsOnlyWhatTheBuildReads(t *testing.T) {
	before := keyOf(t, smallModule(), "app")
	for name, matters := range map[string]bool{
		"go.mod": true, "images/app/main.go": true, "internal/wire/wire.go": true, "internal/wire/assets/a.txt": true,
		"go.sum": false, "images/app/main_test.go": false, "images/other/main.go": false,
		"internal/wire/testdata/b.in": false, "internal/unused/unused.go": false,
	} {
		source := smallModule()
		source[name].Data = append(source[name].Data, "\n// changed\n"...)
		assert.Equal(t, matters, keyOf(t, source, "app") != before, name)
	}
	arm, err := (&Store{source: smallModule(), arch: "arm64"}).recipe("app")
	require.NoError(t, err)
	assert.NotEqual(t, before, arm.key)
}

// edited is the embedded source with a comment added to one file.
func edited(t *testing.T, target string) fs.FS {
	t.Helper()
	source := fstest.MapFS{}
	require.NoError(t, fs.WalkDir(aftershock.Source, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := fs.ReadFile(aftershock.Source, name)
		source[name] = &fstest.MapFile{Data: data}
		return err
	}))
	source[target].Data = append(source[target].Data, "\n// changed\n"...)
	return source
}

func TestKubernetesIsRebuiltOnlyForItsOwnSources(t *testing.T) {
	for target, want := range map[string][]string{
		"go.mod":                          nil,
		"images/harness/kindnode/main.go": {nodeName},
		"images/harness/kindnode/root/kind/resolv.conf": {nodeName},
		"images/harness/kubernetes/kubernetes.mod":      {nodeName, apiServerName},
	} {
		var rebuilt []string
		for _, name := range []string{nodeName, apiServerName} {
			if keyOf(t, edited(t, target), name) != keyOf(t, aftershock.Source, name) {
				rebuilt = append(rebuilt, name)
			}
		}
		assert.Equal(t, want, rebuilt, target)
	}
}

func TestEveryListedImageHasItsSourcesEmbedded(t *testing.T) {
	s := &Store{source: aftershock.Source}
	for _, name := range s.Names() {
		_, err := s.recipe(name)
		assert.NoError(t, err, name)
	}
}

func TestUnknownNameListsTheKnown(t *testing.T) {
	s := &Store{source: smallModule()}
	for _, name := range []string{"ap", "", "../internal/wire", "internal"} {
		_, err := s.Resolve(t.Context(), Repository+"/"+name)
		assert.ErrorContains(t, err, "the names are app, etcd, kind-node, kube-apiserver, kube-controller-manager, other", name)
	}
}

func TestImportFromOutsideTheEmbeddedSourceIsExplained(t *testing.T) {
	source := smallModule()
	source["images/other/main.go"] = file(`package main; import _ "` + modulePath + `/harness"`)
	_, err := (&Store{source: source}).program("other")
	assert.ErrorContains(t, err, "may import only from images/ and internal/")
}
