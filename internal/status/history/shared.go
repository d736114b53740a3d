package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// sharedFormat is the version of the two JSON files. Adding a field does not change it.
const sharedFormat = 1

var (
	errGarbled   = errors.New("it is damaged")
	errUntrusted = errors.New("it belongs to neither root nor the directory's owner")
)

type header struct {
	Format int `json:"format"`
}

func ownerOf(info fs.FileInfo) *syscall.Stat_t {
	return info.Sys().(*syscall.Stat_t)
}

// mayRecord reports whether a user's word counts, as that of root or the daemon's user does on the socket.
func mayRecord(uid uint32, dir string) bool {
	if uid == 0 {
		return true
	}
	info, err := os.Stat(dir)
	return err == nil && ownerOf(info).Uid == uid
}

// readShared reads one of the JSON files. The error is [fs.ErrNotExist] if nothing was ever written there.
func readShared(path string, value any) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hold a command up
	if errors.Is(err, syscall.ENOTDIR) {
		return fs.ErrNotExist
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := decodeShared(file, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func decodeShared(file *os.File, value any) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if owner := ownerOf(info).Uid; int(owner) != os.Geteuid() && !mayRecord(owner, filepath.Dir(file.Name())) {
		return errUntrusted
	}
	data := make([]byte, min(info.Size(), 16*maxBytes))
	if _, err := io.ReadFull(file, data); err != nil {
		return err
	}
	var h header
	switch {
	case json.Unmarshal(data, &h) != nil, h.Format == 0:
		return errGarbled
	case h.Format != sharedFormat:
		return errFormat
	case json.Unmarshal(data, value) != nil:
		return errGarbled
	}
	return nil
}

// writeShared replaces a file in one step, so that its readers need no lock. Each file has one writer at a time.
func writeShared(path string, value any, mustSync bool) error {
	draft := path + ".new"
	_ = os.Remove(draft) // a crash may have left one
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	err = errors.Join(json.NewEncoder(file).Encode(value), file.Chmod(0o644))
	if err == nil && mustSync {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	} else if mustSync {
		syncDirectory(filepath.Dir(path))
	}
	return err
}

func syncDirectory(dir string) {
	if directory, err := os.Open(dir); err == nil {
		_ = directory.Sync() // not every file system can
		_ = directory.Close()
	}
}

func setAsideName(path string) string {
	return path + ".damaged-" + time.Now().UTC().Format("20060102T150405.000")
}
