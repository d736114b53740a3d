package peer

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/kernels"
)

// slots is how many of the longest copies a buffer holds.
const slots = 4

// An endpoint is one GPU. One goroutine works on it at a time. Its methods need its context to be
// current, but for those that say otherwise.
type endpoint struct {
	*Member
	*harness.Harness
	rng         *rand.Rand
	memoryBytes int
	// access says what this GPU can do in each other's memory, and enabled lists those that it may now reach.
	access  map[*endpoint]cuda.PeerLink
	enabled []*endpoint

	// Copies go from one GPU's data to another's inbox.
	data, inbox harness.Region
	stream      cuda.Stream
}

func (t *test) newEndpoint(ctx context.Context, m *Member) *endpoint {
	// Only the tensor work beside an all-reduce fails early, and the parent must know on which GPU.
	hooks := harness.HooksOf(ctx)
	hooks.Failing = func(c api.Check) { t.reportLocal(checks.AllReduce, m.Index, c) }
	return &endpoint{
		Member: m, Harness: harness.New(harness.WithHooks(ctx, hooks), m.Device.Properties),
		rng: harness.Random(t.plan.Seed, fmt.Sprint("peer ", m.Index)), access: map[*endpoint]cuda.PeerLink{},
	}
}

func (e *endpoint) readAccess(all []*endpoint) (err error) {
	_, e.memoryBytes, err = cuda.MemoryInfo()
	for _, other := range all {
		switch {
		case err != nil:
			return err
		case other.Context == e.Context:
			e.access[other] = cuda.PeerLink{Direct: true, Atomics: true}
		case other.Device.Device != e.Device.Device:
			e.access[other], err = e.Device.Device.PeerLink(other.Device.Device)
		}
	}
	return err
}

func (e *endpoint) allocate(bytes int) (err error) {
	if e.data, err = e.AllocateWhole(bytes); err != nil {
		return err
	}
	if e.inbox, err = e.AllocateWhole(bytes); err != nil {
		return err
	}
	e.stream, err = cuda.NewStream()
	return err
}

func (e *endpoint) close() error {
	return cmp.Or(e.stream.Destroy(), e.inbox.Free(), e.data.Free(), e.Close())
}

// enable lets this GPU reach another's memory.
func (e *endpoint) enable(other *endpoint) error {
	if other.Context == e.Context || slices.Contains(e.enabled, other) {
		return nil
	}
	e.enabled = append(e.enabled, other)
	return cuda.EnablePeerAccess(other.Context)
}

func (e *endpoint) disableAll() (err error) {
	for _, other := range e.enabled {
		err = cmp.Or(err, cuda.DisablePeerAccess(other.Context))
	}
	e.enabled = nil
	return err
}

// fill writes a fresh pattern, by a kernel of this GPU. It makes the context current itself.
func (e *endpoint) fill(region harness.Region) (kernels.Pattern, error) {
	pattern := kernels.RandomPattern(e.rng)
	return pattern, e.Context.With(func() error {
		_, err := e.Write(region, pattern)
		return err
	})
}

// verify says what is wrong with a pattern, as a kernel of this GPU reads it. It makes the context current itself.
func (e *endpoint) verify(region harness.Region, pattern kernels.Pattern) (damage string, err error) {
	err = e.Context.With(func() error {
		found, _, err := e.Read(kernels.Verify, region, pattern)
		damage = found.What
		return err
	})
	return damage, err
}

// run returns the seconds that a launch took.
func (e *endpoint) run(launch kernels.Launch) (float64, error) {
	if err := e.Load(&launch); err != nil {
		return 0, err
	}
	return cuda.Timed(func() error { return e.Queue(&launch) })
}
