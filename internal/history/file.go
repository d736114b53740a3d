package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// format is the file's version. Adding a JSON field does not change it.
const format = "1"

var errFormat = errors.New("another release of gpud wrote it")

// Open reads the history in dir. It always gives a store that works: see [Store.Problem].
func Open(dir string) *Store {
	s := &Store{path: filepath.Join(dir, "history.db")}
	err := guarded(func() error {
		if err := errors.Join(os.MkdirAll(dir, 0o755), s.open()); err != nil {
			return err
		}
		return s.db.View(s.load)
	})
	if err == nil {
		return s
	}
	_ = s.Close()
	s = &Store{path: s.path}
	_, isSystems := errors.AsType[syscall.Errno](err)
	if isSystems || errors.Is(err, bolterrors.ErrTimeout) || errors.Is(err, errFormat) || !s.moveAside(err) {
		// The file may be sound, so it is neither moved nor overwritten.
		s.failure = fmt.Sprintf("history is kept in memory only: cannot use %s: %v. Put that right and restart gpud.", s.path, err)
		return s
	}
	s.save()
	return s
}

func (s *Store) open() (err error) {
	s.db, err = bolt.Open(s.path, 0o600, &bolt.Options{Timeout: 200 * time.Millisecond})
	return err
}

// moveAside keeps a damaged file, so that the next save starts a whole new one.
func (s *Store) moveAside(cause error) bool {
	aside := s.path + ".damaged-" + time.Now().UTC().Format("20060102T150405.000")
	if os.Rename(s.path, aside) != nil {
		return false
	}
	s.setAside = fmt.Sprintf("the history was damaged (%v), and is set aside as %s.", cause, aside)
	s.events.saved, s.reports.saved = 0, 0
	return s.open() == nil
}

var errDamaged = errors.New("bad page")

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

func (s *Store) load(tx *bolt.Tx) error {
	meta := tx.Bucket([]byte("meta"))
	if meta == nil {
		return nil
	}
	if string(meta.Get([]byte("format"))) != format {
		return errFormat
	}
	return errors.Join(json.Unmarshal(meta.Get([]byte("state")), &s.state),
		s.events.load(tx.Bucket([]byte("events"))), s.reports.load(tx.Bucket([]byte("reports"))))
}

// save writes all that is not yet on disk, so one that works makes up for those that failed.
func (s *Store) save() {
	if s.db == nil {
		return
	}
	err := guarded(func() error { return s.db.Update(s.write) })
	if errors.Is(err, errDamaged) {
		_ = s.db.Close()
		if s.db = nil; s.moveAside(err) {
			err = guarded(func() error { return s.db.Update(s.write) })
		}
	}
	if err != nil {
		s.failure = fmt.Sprintf("cannot write %s: %v. A restart would lose the latest history. Check the disk.", s.path, err)
		return
	}
	s.failure, s.events.saved, s.reports.saved = "", s.events.last, s.reports.last
}

func (s *Store) write(tx *bolt.Tx) error {
	meta, err := tx.CreateBucketIfNotExists([]byte("meta"))
	if err != nil {
		return err
	}
	return errors.Join(meta.Put([]byte("format"), []byte(format)), put(meta, []byte("state"), s.state),
		s.events.save(tx, "events"), s.reports.save(tx, "reports"))
}

// Close lets go of the file.
func (s *Store) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	db := s.db
	if s.db = nil; db == nil {
		return nil
	}
	return db.Close()
}
