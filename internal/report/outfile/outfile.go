// Package outfile saves files that belong together, each whole or not at all, and never over another.
package outfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A File is saved under a name that it shares with the others, followed by its own suffix.
type File struct {
	Suffix  string
	Content []byte
}

// Try finds out whether a file can be written in a directory, and leaves nothing there.
func Try(dir string) error {
	path, err := writeHidden(dir, []byte("\n"))
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// Save writes the files, with -2, -3 and so on after the name if any is taken. It returns
// the paths of those that it has saved.
func Save(dir, name string, files ...File) (paths []string, _ error) {
	hidden := make([]string, len(files))
	for i, f := range files {
		path, err := writeHidden(dir, f.Content)
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.Remove(path) }()
		hidden[i] = path
	}
	stem := filepath.Join(dir, name)
	for n := 2; len(paths) < len(files); {
		rest := files[len(paths):]
		path := stem + rest[0].Suffix
		err := fs.ErrExist
		if !slices.ContainsFunc(rest, func(f File) bool { return Exists(stem + f.Suffix) }) {
			err = renameNoReplace(hidden[len(paths)], path)
		}
		switch {
		case err == nil:
			paths = append(paths, path)
		case errors.Is(err, fs.ErrExist):
			stem = fmt.Sprint(filepath.Join(dir, name), "-", n)
			n++
		default:
			return paths, err
		}
	}
	return paths, nil
}

// Exists is true of a link that leads nowhere, too.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func writeHidden(dir string, content []byte) (string, error) {
	path := filepath.Join(dir, ".gpud-"+rand.Text())
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", errors.Unwrap(err) // the hidden name would only puzzle
	}
	_, err = file.Write(content)
	err = cmp.Or(err, file.Sync(), file.Close())
	if err != nil {
		_ = os.Remove(path)
		return "", errors.Unwrap(err)
	}
	return path, nil
}

// renameNoReplace gives a file its name unless that is taken, in the safest way that its file system has.
func renameNoReplace(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = unix.Link(from, to) // as on NFS
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = unix.Rename(from, to) // as on a mounted bucket. The name was free a moment ago.
	}
	return err
}
