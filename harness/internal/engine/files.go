package engine

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/moby/moby/client"
)

// File is a file or a directory in a container.
type File struct {
	// Path is absolute. Missing parents are created.
	Path string
	Data []byte
	// Mode holds the permissions, 0o644 if zero, and fs.ModeDir for a directory.
	Mode     fs.FileMode
	UID, GID int
}

// CopyIn writes files into the container, running or not, through the engine's API.
// They go as one plain archive: testcontainers-go would compress and send each by itself.
func (c *Container) CopyIn(ctx context.Context, files ...File) error {
	if len(files) == 0 {
		return nil
	}
	return c.engine.call(ctx, "copy files into "+c.Name, func(ctx context.Context) error {
		archive, err := pack(files)
		if err != nil {
			return err
		}
		_, err = c.engine.Client.CopyToContainer(ctx, c.ID, client.CopyToContainerOptions{DestinationPath: "/", Content: archive})
		return err
	})
}

func pack(files []File) (*bytes.Buffer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		if !path.IsAbs(f.Path) {
			return nil, fmt.Errorf("path %q is not absolute", f.Path)
		}
		header := &tar.Header{
			Name: path.Clean(f.Path)[1:], Size: int64(len(f.Data)), Mode: int64(cmp.Or(f.Mode.Perm(), 0o644)), Uid: f.UID, Gid: f.GID,
		}
		if f.Mode.IsDir() {
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.Data); err != nil {
			return nil, err
		}
	}
	return &archive, w.Close()
}

// CopyOut reads a file, or a directory with its files and subdirectories, from the container.
func (c *Container) CopyOut(ctx context.Context, name string) (files []File, err error) {
	err = c.engine.call(ctx, "copy "+name+" out of "+c.Name, func(ctx context.Context) error {
		result, err := c.engine.Client.CopyFromContainer(ctx, c.ID, client.CopyFromContainerOptions{SourcePath: name})
		if err != nil {
			return err
		}
		files, err = unpack(result.Content, path.Dir(path.Clean(name)))
		return errors.Join(err, result.Content.Close())
	})
	return files, err
}

func unpack(archive io.Reader, parent string) ([]File, error) {
	var files []File
	for r := tar.NewReader(archive); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir {
			continue
		}
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(r, data); err != nil {
			return nil, err
		}
		files = append(files, File{Path: path.Join(parent, header.Name), Data: data, Mode: header.FileInfo().Mode(), UID: header.Uid, GID: header.Gid})
	}
}
