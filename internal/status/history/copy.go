package history

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
)

// ReadEvents returns those since a time that the daemon and the commands have recorded. It takes no lock.
func ReadEvents(dir string, since time.Time) ([]api.Event, error) {
	pending, err := ReadPending(dir)
	if err != nil {
		return nil, err
	}
	s, err := readCopy(dir)
	if err != nil {
		return nil, err
	}
	events := s.Events(since)
	for _, e := range valuesOf(pending.after(s.state.Taken).Events) {
		if !e.LastSeen.Value.Before(since) {
			events = append(events, e)
		}
	}
	return events, nil
}

// readCopy reads a copy of the database. A stuck daemon holds the lock on the file itself,
// and one that starts must not find it taken.
func readCopy(dir string) (s *Store, err error) {
	const tries = 3 // a copy made during a write may be torn
	for range tries {
		s = &Store{path: filepath.Join(dir, databaseName)}
		err = guarded(s.loadCopy)
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return s, nil
		}
		if _, isSystems := errors.AsType[syscall.Errno](err); isSystems {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s: %w", s.path, err)
}

func (s *Store) loadCopy() error {
	original, err := os.OpenFile(s.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	fd, err := unix.MemfdCreate(databaseName, unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	duplicate := os.NewFile(uintptr(fd), s.path)
	defer func() { _ = duplicate.Close() }()
	size, err := io.Copy(duplicate, io.LimitReader(original, 64*maxBytes))
	if err != nil {
		return err
	}
	return s.loadFile(size, &bolt.Options{ReadOnly: true, OpenFile: func(string, int, os.FileMode) (*os.File, error) { return duplicate, nil }})
}
