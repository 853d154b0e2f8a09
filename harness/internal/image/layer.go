package image

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// entry is a file in a layer: a copy of the host's file from, or else text.
type entry struct {
	path string
	mode int64
	from string
	text string
}

// layer is a tar file on disk. It is never compressed: it travels only to the engine, which would unpack it at once.
type layer struct {
	path   string
	digest v1.Hash
	size   int64
}

func (l layer) Digest() (v1.Hash, error)             { return l.digest, nil }
func (l layer) DiffID() (v1.Hash, error)             { return l.digest, nil }
func (l layer) Compressed() (io.ReadCloser, error)   { return os.Open(l.path) }
func (l layer) Uncompressed() (io.ReadCloser, error) { return os.Open(l.path) }
func (l layer) Size() (int64, error)                 { return l.size, nil }
func (l layer) MediaType() (types.MediaType, error)  { return types.DockerUncompressedLayer, nil }

func openLayer(path string) (layer, error) {
	file, err := os.Open(path)
	if err != nil {
		return layer{}, err
	}
	defer file.Close()
	digest, size, err := v1.SHA256(file)
	return layer{path: path, digest: digest, size: size}, err
}

// writeLayer makes a layer in the directory scratch. Equal entries give equal bytes.
func writeLayer(scratch string, entries ...entry) (layer, error) {
	file, err := os.CreateTemp(scratch, "layer")
	if err != nil {
		return layer{}, err
	}
	archive := layerWriter{Writer: tar.NewWriter(file), dirs: map[string]bool{".": true}}
	for _, e := range entries {
		if err = archive.add(e); err != nil {
			break
		}
	}
	if err := errors.Join(err, archive.Close(), file.Close()); err != nil {
		return layer{}, err
	}
	return openLayer(file.Name())
}

type layerWriter struct {
	*tar.Writer
	dirs map[string]bool
}

func (w layerWriter) add(e entry) error {
	header := &tar.Header{Name: strings.TrimPrefix(e.path, "/"), Mode: e.mode, Size: int64(len(e.text))}
	var content io.Reader = strings.NewReader(e.text)
	if e.from != "" {
		file, err := os.Open(e.from)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		content, header.Size = file, info.Size()
	}
	if err := w.addDir(path.Dir(header.Name)); err != nil {
		return err
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(w, content)
	return err
}

// addDir lists parents explicitly, because engines differ in the mode that they give to implied ones.
func (w layerWriter) addDir(dir string) error {
	if w.dirs[dir] {
		return nil
	}
	w.dirs[dir] = true
	if err := w.addDir(path.Dir(dir)); err != nil {
		return err
	}
	return w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755})
}
