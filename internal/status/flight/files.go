package flight

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Dir returns the recorder's folder in a state directory.
func Dir(stateDir string) string {
	return filepath.Join(stateDir, "recorder")
}

// A kind says what a file holds.
type kind string

// Intervals are in the first two. Entries are in owners. Where the host hides pods, or other users'
// processes, those files are private, and users or pids has a copy of what anyone may see.
const (
	fine   kind = "10s"
	coarse kind = "2m"
	owners kind = "owners"
	users  kind = "users"
	pids   kind = "pids"
)

func (k kind) holdsIntervals() bool { return k == fine || k == coarse }

func (k kind) holdsEntries() bool { return k == owners || k == users || k == pids }

const (
	// fileSpan is the most time between the starts of a file's first line and its last.
	fileSpan    = time.Hour
	stampLayout = "20060102T150405Z"
	suffix      = ".jsonl.gz"
)

// A file is named as in 00000042-20260301T031200Z-10s.jsonl.gz. Its number gives the order of writing, whatever the clock does.
type file struct {
	dir    string
	number int
	start  time.Time
	kind   kind
}

func (f file) path() string {
	return filepath.Join(f.dir, fmt.Sprintf("%08d-%s-%s%s", f.number, f.start.UTC().Format(stampLayout), f.kind, suffix))
}

func (f file) as(k kind) file {
	f.kind = k
	return f
}

func (f file) mayHold(from, to time.Time) bool {
	return !f.start.After(to) && f.start.Add(fileSpan+CoarseStep).After(from)
}

// listFiles returns them in the order of writing. It includes the kinds of later releases, and nothing else in the folder.
func listFiles(dir string) (files []file, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		parts := strings.SplitN(strings.TrimSuffix(e.Name(), suffix), "-", 3)
		if len(parts) != 3 || !e.Type().IsRegular() {
			continue
		}
		number, _ := strconv.ParseUint(parts[0], 10, 40)
		start, _ := time.Parse(stampLayout, parts[1])
		if f := (file{dir, int(number), start, kind(parts[2])}); filepath.Base(f.path()) == e.Name() {
			files = append(files, f)
		}
	}
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(a.number, b.number) })
	return files, err
}

// A file is a row of gzip members, each with a checksum. So damage costs the member that it is in, and no more.
const (
	memberHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00"
	// mostBytes bounds a file as it is read, and one member once it is unpacked.
	mostBytes = 32 << 20
)

// eachLine hands over the whole lines of a file, until take returns false. It reports whether it left out a damaged part.
func (f file) eachLine(take func(line []byte) bool) (isDamaged bool, err error) {
	opened, err := os.OpenFile(f.path(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer func() { _ = opened.Close() }()
	info, err := opened.Stat()
	if err != nil {
		return false, err
	}
	data := make([]byte, min(info.Size(), mostBytes))
	if _, err := io.ReadFull(opened, data); err != nil {
		return false, err
	}

	var unpacker gzip.Reader
	var text bytes.Buffer
	for len(data) > 0 {
		size := len(data)
		if next := bytes.Index(data[1:], []byte(memberHeader)); next >= 0 {
			size = 1 + next
		}
		text.Reset()
		member := bytes.NewReader(data[:size])
		err := unpacker.Reset(member)
		if err == nil {
			unpacker.Multistream(false)
			_, err = text.ReadFrom(io.LimitReader(&unpacker, mostBytes))
		}
		data = data[size:]
		// The last member has no end while it is being written, or if the daemon was killed.
		if isOpen := len(data) == 0 && errors.Is(err, io.ErrUnexpectedEOF); err != nil && !isOpen {
			isDamaged = true
			continue
		}
		isDamaged = isDamaged || member.Len() >= len(memberHeader) // the next has lost its header
		for line := range bytes.Lines(text.Bytes()) {
			if line[len(line)-1] == '\n' && !take(line) {
				return isDamaged, nil
			}
		}
	}
	return isDamaged, nil
}
