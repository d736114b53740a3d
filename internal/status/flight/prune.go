package flight

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// The budget is 64 shares of 1 MB for up to 8 GPUs, and more in proportion. A file is ended once it
	// has a share. Five shares are left for the three open files, a draft, and their last lines.
	intervalShares, entryShares = 45, 14
	// leastFineShares is what the latest readings keep at 10 s, even at the cost of the week's oldest.
	leastFineShares = 15
	// blockSize is what a file is counted in, so that many small ones are bounded too.
	blockSize = 4096
)

func (w *writer) share() int64 {
	return int64(max(8, w.mostGPUs)) * 1e6 / 8
}

// A stored file has a size, and the age of its start.
type stored struct {
	file
	size int64
	age  time.Duration
}

// measure counts only recorded time as age. So neither a jump of the clock nor a month without power wipes the record.
func measure(files []file) []stored {
	all := make([]stored, len(files))
	for i, f := range slices.Backward(files) {
		all[i] = stored{file: f, size: sizeOf(f)}
		if next := i + 1; next < len(files) {
			all[i].age = all[next].age + min(max(files[next].start.Sub(f.start), 0), fileSpan)
		}
	}
	return all
}

func sizeOf(f file) int64 {
	info, err := os.Stat(f.path())
	if err != nil {
		return 0
	}
	return (info.Size()/blockSize + 1) * blockSize
}

// prune coarsens what is a day old, and removes what is a week old. Over the budget, it does each sooner.
func (w *writer) prune(files []file) error {
	all := measure(files)
	isOver := func(shares int64, counts func(kind) bool) bool {
		var total int64
		for _, f := range all {
			if counts(f.kind) {
				total += f.size
			}
		}
		return total > shares*w.share()
	}
	isFine := func(k kind) bool { return k == fine }
	isOther := func(k kind) bool { return !k.holdsEntries() }
	isOpen := func(f stored) bool { return w.streams[f.kind] != nil && w.streams[f.kind].number == f.number }

	var failure error
	hasReadMuch := false
	remove := func(f *stored) {
		if err := os.Remove(f.path()); !errors.Is(err, fs.ErrNotExist) {
			failure = cmp.Or(failure, err)
		}
		*f = stored{}
	}
	for i := range all {
		if all[i].age > week+fileSpan && !isOpen(all[i]) {
			remove(&all[i])
		}
	}
	for i, f := range all {
		if f.kind != fine || isOpen(f) {
			continue
		}
		isDue := f.age > day+fileSpan || isOver(intervalShares, isOther) && isOver(leastFineShares, isFine)
		// A file that cannot be coarsened stays as it is, until its age or the budget removes it.
		if isDue && w.coarsen(f.file) == nil {
			remove(&all[i])
			all[i] = stored{file: f.as(coarse), size: sizeOf(f.as(coarse))}
			hasReadMuch = hasReadMuch || f.size > w.share()/10
		}
	}
	for i, f := range all {
		switch {
		case f.size == 0 || isOpen(f):
		case f.kind.holdsEntries() && isOver(entryShares, kind.holdsEntries), isOther(f.kind) && isOver(intervalShares, isOther):
			remove(&all[i])
		}
	}
	if hasReadMuch {
		debug.FreeOSMemory() // or the heap would stay several megabytes larger
	}
	return failure
}

// coarsen puts a coarse copy beside a file, in one step.
func (w *writer) coarsen(f file) error {
	path := filepath.Join(w.dir, "draft")
	_ = os.Remove(path) // a crash may have left one
	out, err := create(path, w.modeOf(coarse))
	if err != nil {
		return err
	}
	const linesPerMember = 10
	draft := &stream{out: out}
	lines := 0
	c := coarsener{emit: func(in Interval) {
		err = cmp.Or(err, w.pack(draft, in))
		lines++
		if lines%linesPerMember == 0 {
			err = cmp.Or(err, w.seal())
		}
	}}
	var gaps Gaps
	readErr := f.eachInterval(time.Time{}, f.start.Add(day), &gaps, c.add)
	c.flush()
	err = cmp.Or(readErr, err, w.seal(), out.Sync(), out.Close())
	if err == nil && gaps.OtherFormat {
		err = errors.ErrUnsupported
	}
	if err == nil {
		err = os.Rename(path, f.as(coarse).path())
	}
	if err != nil {
		_ = os.Remove(path)
		return err
	}
	syncDirectory(w.dir)
	return nil
}
