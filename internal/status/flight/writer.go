package flight

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/gpud/gpud/internal/worker/pause"
)

// A writer appends to the files. It never reopens one, so nothing follows a torn write.
type writer struct {
	dir, bootID string
	// mostGPUs is the most that an interval has had, which sets the budget.
	mostGPUs int
	streams  map[kind]*stream
	// public is the fullest kind of entries that anyone may read. It is empty until that has been looked up.
	public kind

	// One packer serves all streams, since each would take a megabyte. packing is the one whose member is open.
	packer  *gzip.Writer
	buffer  *bufio.Writer
	packing *stream
}

// A stream is a file that is being written.
type stream struct {
	file
	out  *os.File
	size int64
	// last is the time of its last line.
	last     time.Time
	isSynced bool
}

func (s *stream) Write(data []byte) (int, error) {
	n, err := s.out.Write(data)
	s.size += int64(n)
	s.isSynced = false
	return n, err
}

func newWriter(dir, bootID string) *writer {
	return &writer{dir: dir, bootID: bootID, streams: map[kind]*stream{}, packer: gzip.NewWriter(io.Discard), buffer: bufio.NewWriter(io.Discard)}
}

// write takes out of a batch what it has written. After an error it starts new files.
func (w *writer) write(b *batch, now time.Time) (err error) {
	defer func() {
		if err != nil {
			w.close()
		}
	}()
	if err := checkRoom(w.dir); err != nil {
		return err
	}
	for _, in := range b.intervals {
		in.BootID = w.bootID
		w.mostGPUs = max(w.mostGPUs, len(in.GPUs))
		if err := w.append(fine, in.Start, in); err != nil {
			return err
		}
		b.intervals = b.intervals[1:]
	}
	if len(b.processes) > 0 || len(b.events) > 0 || b.mustSync {
		if err := w.appendEntry(entry{format, stamp(now), w.bootID, b.processes, b.events}); err != nil {
			return err
		}
		b.processes, b.events = nil, nil
	}
	if b.mustSync {
		return w.sync(stamp(now))
	}
	return nil
}

// checkRoom leaves the last of a disk to the history, which needs it more.
func checkRoom(dir string) error {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil {
		return nil // the folder has yet to be made, or the write will say what is wrong
	}
	block := uint64(disk.Bsize)
	if reserve := min(16<<20, disk.Blocks*block/10); disk.Bavail*block < reserve {
		return fmt.Errorf("the disk has only %d KiB free", disk.Bavail*block>>10)
	}
	return nil
}

func (w *writer) append(k kind, when time.Time, line any) error {
	s := w.streams[k]
	if s != nil && !w.takes(s, when) {
		if err := w.finish(s); err != nil {
			return err
		}
		s = nil
	}
	if s == nil {
		var err error
		s, err = w.begin(k, when)
		if err != nil {
			return err
		}
	}
	s.last = when
	return w.pack(s, line)
}

// takes keeps each file in the order of time, and within the hour that its name gives.
func (w *writer) takes(s *stream, when time.Time) bool {
	return !when.Before(s.last) && when.Sub(s.start) < fileSpan && s.size < w.share()
}

func (w *writer) begin(k kind, when time.Time) (*stream, error) {
	if err := pause.MakeDirectory(w.dir); err != nil {
		return nil, err
	}
	files, err := listFiles(w.dir)
	if err != nil {
		return nil, err
	}
	if err := w.prune(files); err != nil {
		return nil, err
	}
	f := file{w.dir, 1, when.Truncate(time.Second), k}
	if len(files) > 0 {
		f.number += files[len(files)-1].number
	}
	out, err := create(f.path(), w.modeOf(k))
	if err != nil {
		return nil, err
	}
	w.streams[k] = &stream{file: f, out: out}
	syncDirectory(w.dir)
	return w.streams[k], nil
}

func create(path string, mode os.FileMode) (*os.File, error) {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		_ = out.Chmod(mode) // whatever the umask, where the file system has modes
	}
	return out, err
}

func syncDirectory(dir string) {
	if directory, err := os.Open(dir); err == nil {
		_ = directory.Sync() // not every file system can
		_ = directory.Close()
	}
}

// pack leaves the member open, so that the next line need not spell out the keys again. Readers see the line at once.
func (w *writer) pack(s *stream, line any) error {
	if w.packing != s {
		if err := w.seal(); err != nil {
			return err
		}
		w.buffer.Reset(s)
		w.packer.Reset(w.buffer)
		w.packing = s
	}
	return cmp.Or(json.NewEncoder(w.packer).Encode(line), w.packer.Flush(), w.buffer.Flush())
}

// seal ends the open member with its checksum.
func (w *writer) seal() error {
	if w.packing == nil {
		return nil
	}
	w.packing = nil
	return cmp.Or(w.packer.Close(), w.buffer.Flush())
}

// sync also lets go of a file that is done with, or that has been removed.
func (w *writer) sync(now time.Time) error {
	err := w.seal()
	for _, s := range w.streams {
		_, gone := os.Stat(s.path())
		switch {
		case gone != nil || now.Sub(s.start) > 2*fileSpan:
			err = cmp.Or(err, w.finish(s))
		case !s.isSynced:
			err = cmp.Or(err, s.out.Sync())
			s.isSynced = true
		}
	}
	return err
}

func (w *writer) finish(s *stream) error {
	delete(w.streams, s.kind)
	err := cmp.Or(w.seal(), s.out.Sync(), s.out.Close())
	if s.size == 0 {
		_ = os.Remove(s.path()) // or a failing disk would gather one at each try
	}
	return err
}

func (w *writer) close() {
	for _, s := range w.streams {
		_ = w.finish(s) // an error is either known already, or too late to tell
	}
}
