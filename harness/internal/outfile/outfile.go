// Package outfile writes a command's files, and never harms one that Aftershock did not write.
package outfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
)

// The modes of a new file. A private one holds a secret.
const (
	Public  fs.FileMode = 0o644
	Private fs.FileMode = 0o600
)

// Create writes a new file whole, or leaves none. If the name is taken, even by a link, the error is fs.ErrExist.
func Create(path string, data []byte, mode fs.FileMode) error {
	return create(path, mode, bytesOf(data))
}

func create(path string, mode fs.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func bytesOf(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// A Format is a kind of file that Aftershock writes, and may write again.
type Format struct {
	// Name completes "is not ...", as in "an index page".
	Name string
	// Start matches the first headSize bytes of every such file, those of earlier releases too.
	Start *regexp.Regexp
}

const headSize = 4 << 10

// Check returns an error if writing to path would harm what is there. That is
// any file with something in it, unless it is of this format.
func (f Format) Check(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a directory", path)
	case !info.Mode().IsRegular(), info.Size() == 0, stream(path) != nil:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, headSize))
	if err == nil && !f.Start.Match(head) {
		return fmt.Errorf("%s is not %s that Aftershock wrote, and was left as it is", path, f.Name)
	}
	return err
}

// Replace writes a file all or nothing, so that a full disk does not cost the
// old one, whose mode it keeps. A link or a device is written through.
func (f Format) Replace(path string, write func(io.Writer) error) error {
	if err := f.Check(path); err != nil {
		return err
	}
	mode := Public
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return inPlace(path, os.O_TRUNC, write)
	} else if err == nil {
		mode = info.Mode().Perm()
	}
	partial := path + "." + rand.Text() + ".partial"
	if err := create(partial, mode, write); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return nil
}

// Write puts data in the place of a file's content. It suits a path that the user
// gave, which may be mounted or be held open by another program.
func (f Format) Write(path string, data []byte) error {
	if err := f.Check(path); err != nil {
		return err
	}
	return inPlace(path, os.O_TRUNC, bytesOf(data))
}

// Append adds data to the end of a file, which it creates if need be.
func Append(path string, data []byte) error { return inPlace(path, os.O_APPEND, bytesOf(data)) }

func inPlace(path string, flag int, write func(io.Writer) error) error {
	// Opening it again would empty a file to which the shell has sent our output.
	if ours := stream(path); ours != nil {
		return write(ours)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, Public)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// stream returns the standard output or error if path leads there, and otherwise nil.
func stream(path string) *os.File {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	for _, file := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := file.Stat(); err == nil && os.SameFile(info, open) {
			return file
		}
	}
	return nil
}

// Same reports whether two paths lead to one file that keeps what is written to it.
func Same(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second) && first.Mode().IsRegular() && stream(a) == nil
}
