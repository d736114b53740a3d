package kernlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// pace is the least time between batches, and how often a plain file is looked at.
const pace = 10 * time.Millisecond

// Cursor is a place in the kernel log. The zero value is before all of it.
type Cursor struct {
	BootID string `json:"boot_id"`
	// Next is the sequence number of the first record not yet read.
	Next uint64 `json:"next"`
}

// A Batch is the folded events up to a cursor. Store the two together.
type Batch struct {
	Events []api.Event
	// JobFaults may begin with the rest of one in the last batch.
	JobFaults []JobFault
	Cursor    Cursor
	// Overwritten counts the records that the log has lost since the last batch, or since the boot.
	Overwritten uint64
}

type follower struct {
	file    *os.File
	fd      int
	isPlain bool
	// read gives the next bytes, or EAGAIN or none at the end.
	read            func([]byte) (int, error)
	buffer, partial []byte
	cursor          Cursor
	isResumed       bool
	overwritten     uint64
	folder          folder
	parser          *parser
}

// ReadOnce reads what the log holds after from. An error says why it cannot be
// watched; the batch then still holds the EventBoot of a new boot.
func ReadOnce(from Cursor) (Batch, error) {
	f, err := open(from)
	if err == nil {
		defer func() { _ = f.file.Close() }()
		err = f.drain()
	}
	return f.batch(), err
}

// Follow hands over the log after from, and then whatever is added, until ctx ends.
// The first batch comes at once, even if it is empty or, as for [ReadOnce], there is an error.
func Follow(ctx context.Context, from Cursor, deliver func(Batch)) error {
	f, err := open(from)
	if err != nil {
		deliver(f.batch())
		return err
	}
	defer func() { _ = f.file.Close() }()
	// Closing this pipe ends the poll, which then needs no timeout that would wake an idle daemon.
	ended, end, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = ended.Close(), end.Close() }()
	defer context.AfterFunc(ctx, func() { _ = end.Close() })()
	either := []unix.PollFd{{Fd: int32(f.fd), Events: unix.POLLIN}, {Fd: int32(ended.Fd()), Events: unix.POLLIN}}
	for isFirst := true; ctx.Err() == nil && err == nil; isFirst = false {
		err = f.drain()
		if batch := f.batch(); isFirst || len(batch.Events) > 0 {
			deliver(batch)
		}
		time.Sleep(pace)
		if !f.isPlain && err == nil {
			_, _ = unix.Poll(either, -1) // a failure shows in the next read
		}
	}
	return err
}

func open(from Cursor) (*follower, error) {
	// The device drops a record that does not fit the buffer.
	f := &follower{cursor: from, buffer: make([]byte, bufferBytes)}
	f.parser = newParser(f.folder.add)
	if boot := host.BootID(); boot != "" && boot != from.BootID {
		f.cursor = Cursor{BootID: boot}
		if from.BootID != "" {
			f.parser.restart(eventAt(0), api.EventBoot)
		}
	}
	f.isResumed = f.cursor.Next > 0

	path := host.Path("dev/kmsg")
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return f, fmt.Errorf("cannot open %s: %w. Xids need root or CAP_SYSLOG", path, err)
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE):
		return f, fmt.Errorf("cannot open %s: %w", path, err)
	case err != nil:
		return f, fmt.Errorf("cannot open %s: %w. In a container, pass the host's in", path, err)
	}
	f.file = os.NewFile(uintptr(fd), path)
	f.fd = fd
	f.read = func(p []byte) (int, error) { return unix.Read(fd, p) }
	info, err := f.file.Stat()
	// Some containers put /dev/null here, where polling would never wait.
	f.isPlain = err != nil || info.Mode()&fs.ModeCharDevice == 0
	if null, err := os.Stat(os.DevNull); !f.isPlain && err == nil && os.SameFile(info, null) {
		_ = f.file.Close()
		return f, fmt.Errorf("%s is %s. In a container, pass the host's in", path, os.DevNull)
	}
	return f, nil
}

// drain reads to the log's end, or for a second if a flood has none.
func (f *follower) drain() error {
	for start := time.Now(); time.Since(start) < time.Second || f.isPlain; {
		n, err := f.read(f.buffer)
		switch {
		case errors.Is(err, unix.EPIPE), errors.Is(err, unix.EINTR):
			continue // the next record's number shows what was lost
		case errors.Is(err, unix.EAGAIN), err == nil && n == 0:
			f.rewindIfCut()
			return nil
		case err != nil:
			return fmt.Errorf("cannot read %s: %w", f.file.Name(), err)
		}
		f.partial = append(f.partial, f.buffer[:n]...)
		end := bytes.LastIndexByte(f.partial, '\n') + 1
		for line := range bytes.Lines(f.partial[:end]) {
			f.record(string(line))
		}
		f.partial = append(f.partial[:0], f.partial[end:min(len(f.partial), end+bufferBytes)]...)
	}
	return nil
}

// rewindIfCut starts a plain file again once it has shrunk. The cursor skips what was read.
func (f *follower) rewindIfCut() {
	if !f.isPlain {
		return
	}
	offset, _ := f.file.Seek(0, io.SeekCurrent)
	if info, err := f.file.Stat(); err == nil && info.Size() < offset {
		_, _ = f.file.Seek(0, io.SeekStart)
		f.partial = nil
	}
}

func (f *follower) record(line string) {
	r, ok := parseRecord(line)
	if !ok {
		return
	}
	isKernels := r.priority < firstUserPriority
	if r.sequence < f.cursor.Next {
		if isKernels {
			f.recall(r)
		}
		return
	}
	if missed := r.sequence - f.cursor.Next; missed > 0 && f.isResumed {
		gap := eventAt(r.uptime)
		gap.Kind = api.EventLogGap
		gap.Count = int(missed)
		gap.Message = "the kernel overwrote records before they were read"
		f.folder.add(gap)
	}
	f.overwritten += r.sequence - f.cursor.Next
	f.cursor.Next = r.sequence + 1
	f.isResumed = true
	if isKernels {
		f.kernelRecord(r)
	}
}

// recall takes from a record before the cursor what later ones lean on: the driver names a card only once, and an oops takes many records.
func (f *follower) recall(r record) {
	if start := strings.Index(r.text, driverTag+"GPU at PCI:"); start < 0 {
		f.parser.trace.follow(strings.TrimSpace(r.text))
	} else if start == indexOfMessage(r.text) && !mayIntroduceName(r.text[:start]) {
		f.parser.message(eventAt(r.uptime), r.text[start:])
	}
}

func (f *follower) kernelRecord(r record) {
	start := indexOfMessage(r.text)
	if start < 0 {
		event := func() *api.Event { return eventAt(r.uptime) }
		f.parser.kernelLine(r.text, event)
		f.parser.hardwareLine(line{strings.TrimSpace(r.text), api.Some(r.uptime.Seconds()), event})
		return
	}
	switch before, text := r.text[:start], r.text[start:]; {
	case isQuoted(before, text), strings.Count(before, `"`)%2 == 1:
	case mayIntroduceName(before):
		f.parser.doubt(eventAt(r.uptime), before, unescape(text))
	default:
		f.parser.message(eventAt(r.uptime), unescape(text))
	}
}

// batch holds nothing back, since its cursor is past all that was read.
func (f *follower) batch() Batch {
	f.parser.flush()
	jobFaults := f.folder.jobFaults.list
	batch := Batch{Events: f.folder.take(), JobFaults: jobFaults, Cursor: f.cursor, Overwritten: f.overwritten}
	f.overwritten = 0
	return batch
}

func eventAt(uptime time.Duration) *api.Event {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // this clock always exists
	seen := api.Some(time.Now().Add(min(0, uptime-time.Duration(now.Nano()))).UTC())
	return &api.Event{Count: 1, FirstSeen: seen, LastSeen: seen}
}
