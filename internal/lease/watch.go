package lease

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
)

// The kernel tells nobody when a lock ends, and asking costs a microsecond.
const pollInterval = 15 * time.Millisecond

// Await returns when the way to one of the GPUs may have cleared, when ctx ends, or
// when sooner, which it calls often, says so.
func (c *Claim) Await(ctx context.Context, state State, gpus []api.UUID, sooner func() bool) {
	// Watching only the next ahead keeps a long queue from waking all at once.
	watched := map[string]func() bool{}
	if dir, err := c.dir.open(); err == nil {
		defer func() { _ = dir.Close() }()
		for _, gpu := range gpus {
			ahead := state.Obstacles[gpu]
			for i, e := range ahead {
				if watched[e.ID] != nil || e.Waiting && i < len(ahead)-1 {
					continue
				}
				file, err := openIn(dir, e.ID+suffix, unix.O_RDONLY)
				if errors.Is(err, os.ErrNotExist) {
					return
				} else if err == nil {
					defer func() { _ = file.Close() }()
					watched[e.ID] = func() bool { return e.alive(file) && !isUnlinked(file) }
				}
			}
		}
	}
	poll(ctx, func() bool {
		for _, alive := range watched {
			if !alive() {
				return true
			}
		}
		return sooner()
	})
}

func isUnlinked(file *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) == nil && stat.Nlink == 0
}

func poll(ctx context.Context, done func() bool) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if done() {
				return
			}
		}
	}
}

// ErrWanted is why a context from [Claim.UntilWanted] ended early.
var ErrWanted = errors.New("someone else wants the GPU")

// UntilWanted returns a context that ends as soon as anyone else waits for, or takes,
// one of the leased GPUs. The caller then clears the GPUs, and releases the lease.
func (c *Claim) UntilWanted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	dir := c.dir
	own := c.record
	go poll(ctx, func() bool {
		live, _ := dir.read()
		for _, e := range live {
			if e.ID != own.ID && !slices.Contains(own.Within, e.ID) && slices.ContainsFunc(e.GPUs, func(gpu api.UUID) bool { return slices.Contains(own.GPUs, gpu) }) {
				cancel(ErrWanted)
			}
		}
		return false
	})
	return ctx, func() { cancel(nil) }
}
