package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/gpud/gpud/internal/worker/pause"
)

const (
	databaseName = "history.db"
	lockLimit    = 200 * time.Millisecond
	retryEvery   = time.Second
)

var (
	errFormat   = errors.New("another release of gpud wrote it")
	errReplaced = errors.New("another program has written it")
	errDamaged  = errors.New("bad page")
	errCut      = errors.New("it was cut short")
)

// Open reads the history in dir. It always gives a store that works: see [Store.Problem].
//
// It only reads the old file, and writes a new one in its place. So a history is not lost
// for being read-only, and damage that reading does not meet cannot spread.
func Open(dir string) *Store {
	path := filepath.Join(dir, databaseName)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	s := &Store{dir: dir, path: path, steadySince: time.Now()}
	err := guarded(s.read)
	if err != nil {
		s = &Store{dir: dir, path: path, steadySince: s.steadySince, file: s.file}
	}
	if _, isSystems := errors.AsType[syscall.Errno](err); isSystems || errors.Is(err, bolterrors.ErrTimeout) || errors.Is(err, errFormat) {
		s.leaveAlone(err)
		return s
	}
	s.damage = err
	s.save()
	return s
}

func (s *Store) read() (err error) {
	s.file, err = os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return s.loadFile(s.file.Size(), &bolt.Options{ReadOnly: true, Timeout: lockLimit})
}

func (s *Store) loadFile(size int64, options *bolt.Options) error {
	if size == 0 {
		return errCut
	}
	db, err := bolt.Open(s.path, 0, options)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	return db.View(func(tx *bolt.Tx) error {
		if tx.Size() > size {
			return errCut
		}
		return s.load(tx)
	})
}

// leaveAlone gives up on a file that may be sound, and so is neither moved nor overwritten.
func (s *Store) leaveAlone(cause error) {
	s.isClosed = true
	s.failure = fmt.Sprintf("history is kept in memory only: cannot use %s: %v. Fix that and restart gpud.", s.path, cause)
}

// guarded turns bbolt's panics, and faults in its memory map, into errors.
func guarded(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return work()
}

// Retry writes what a failure has kept off the disk. It tries at most once a second.
func (s *Store) Retry() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failure != "" && time.Since(s.tried) >= retryEvery {
		s.save()
	}
}

// save writes all that is not yet on disk, so one that works makes up for those that failed.
func (s *Store) save() {
	if s.isClosed {
		return
	}
	s.tried = time.Now()
	err := s.checkFile()
	if err == nil && s.db != nil {
		if err = guarded(func() error { return s.db.Update(s.write) }); errors.Is(err, errDamaged) {
			s.drop(err)
			err = nil
		}
	}
	if err == nil && s.db == nil {
		err = s.rewrite()
	}
	if err == nil {
		s.events.saved = s.events.last
		s.reports.saved = s.reports.last
		s.noteFile()
		err = s.writeSummary()
	}
	switch {
	case errors.Is(err, errReplaced):
		s.leaveAlone(err)
	case err != nil:
		s.failure = fmt.Sprintf("cannot write %s: %v. The latest history is in memory only, and a restart would lose it. Check the disk, or name a directory of your own with --state-dir.", s.path, err)
	default:
		s.failure = ""
	}
}

// checkFile notices a file that was removed, cut or replaced behind the store's back.
func (s *Store) checkFile() error {
	switch now, err := os.Stat(s.path); {
	case errors.Is(err, fs.ErrNotExist):
		s.drop(nil)
	case err != nil:
		return err
	case !os.SameFile(now, s.file):
		return errReplaced
	case now.Size() < s.file.Size():
		s.drop(errCut)
	}
	return nil
}

func (s *Store) noteFile() {
	if info, err := os.Stat(s.path); err == nil {
		s.file = info
	}
}

// drop stops using the open file, which is to be set aside if there is damage.
func (s *Store) drop(damage error) {
	if db := s.db; db != nil {
		go func() { _ = db.Close() }() // after a fault, bbolt may hold its lock for good
	}
	s.db = nil
	s.damage = damage
}

// rewrite puts a whole new file in place, in one step.
func (s *Store) rewrite() error {
	dir := filepath.Dir(s.path)
	draft := s.path + ".new"
	if err := pause.MakeDirectory(dir); err != nil {
		return err
	}
	_ = os.Remove(draft) // a crash may have left one
	db, err := bolt.Open(draft, 0o600, &bolt.Options{Timeout: lockLimit})
	if err == nil {
		s.events.saved, s.reports.saved = 0, 0
		err = db.Update(s.write)
		if err == nil {
			err = s.replaceWith(draft)
		}
		if err != nil {
			_ = db.Close()
		}
	}
	if err != nil {
		_ = os.Remove(draft)
		return err
	}
	s.db = db
	syncDirectory(dir)
	return nil
}

func (s *Store) replaceWith(draft string) error {
	if s.damage != nil {
		aside := setAsideName(s.path)
		if err := os.Rename(s.path, aside); err != nil {
			return err
		}
		s.setAside = fmt.Sprintf("the history was damaged (%v), and is set aside as %s.", s.damage, aside)
		s.damage = nil
	}
	return os.Rename(draft, s.path)
}

// Close lets go of the file, after a last try to write what it lacks.
func (s *Store) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failure != "" {
		s.save()
	}
	db := s.db
	s.db = nil
	s.isClosed = true
	if db == nil {
		return nil
	}
	return db.Close()
}
