package peer

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/kernels"
)

// Member is a GPU that takes part, with its context.
type Member struct {
	api.Identity
	Device  nvml.CUDADevice
	Context cuda.Context
}

// Run makes the GPUs' contexts, all at once, and runs [Test] in them.
func Run(ctx context.Context, gpus []api.Identity, plan checks.Plan, task Task, report func(Progress)) error {
	hooks := harness.HooksOf(ctx)
	hooks.Step("starting CUDA", true)
	devices, err := nvml.CUDADevices()
	if err != nil {
		return err
	}
	members := make([]*Member, len(gpus))
	for i, gpu := range gpus {
		ordinal := slices.IndexFunc(devices, func(d nvml.CUDADevice) bool { return d.Is(gpu.UUID) })
		if ordinal < 0 {
			return fmt.Errorf("%s: %w", format.Label(gpu), device.ErrNoSuchDevice)
		}
		members[i] = &Member{Identity: gpu, Device: devices[ordinal]}
	}

	const step = "creating the contexts"
	hooks.Step(step, false)
	err = inParallel(members, func(m *Member) (err error) {
		m.Context, err = m.Device.Device.RetainPrimary()
		hooks.Step(step, false) // the driver may make them one at a time
		return m.explain(err)
	})
	if err != nil {
		return err
	}
	return Test(ctx, members, plan, task, report)
}

func (m *Member) explain(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", format.Label(m.Identity), err)
	}
	return nil
}

// A test is one run of the checks. The host waits for each piece of work before it starts any
// that depends on it, so it relies on no order between contexts, and no kernel waits for a GPU.
type test struct {
	plan      checks.Plan
	task      Task
	endpoints []*endpoint
	// links holds what the task says of each pair.
	links  map[Pair]Link
	report func(Progress)
	// copyBytes is the size of the longest copy.
	copyBytes int
}

// Test runs those of the plan's checks that need several GPUs. It calls report from many goroutines.
func Test(ctx context.Context, members []*Member, plan checks.Plan, task Task, report func(Progress)) error {
	t := &test{plan: plan, task: task, links: map[Pair]Link{}, report: report}
	for _, link := range task.Links {
		t.links[link.Pair] = link
	}
	for _, m := range members {
		t.endpoints = append(t.endpoints, t.newEndpoint(ctx, m))
	}
	if err := t.prepare(); err != nil {
		return err
	}

	var transfers []*Transfer
	for _, check := range []struct {
		name string
		run  func(*Summary) ([]*Transfer, error)
	}{{checks.Peer, t.checkPairs}, {checks.AllReduce, t.checkAllReduce}} {
		if !plan.Has(check.name) {
			continue
		}
		// A sum over a bad link would only put the blame on more GPUs.
		result := Summary{Check: check.name, Skipped: anyDamaged(transfers)}
		if !result.Skipped {
			if plan.InjectInto == check.name {
				t.endpoints[1].Inject(harness.Random(plan.Seed, "injection"), api.Optional[int]{})
			}
			started := time.Now()
			var err error
			transfers, err = check.run(&result)
			if err != nil {
				return err
			}
			result.Seconds = time.Since(started).Seconds()
		}
		report(Progress{Summary: &result})
	}
	// After an error, the end of the process frees it all.
	return t.onEach("cleaning up", (*endpoint).close)
}

// prepare sizes the copies by the smallest GPU's memory. NVLink nears its rate only from about 100 MB.
func (t *test) prepare() error {
	const least, most = 4 * kernels.MemoryTileBytes, 128 << 20
	err := t.onEach("asking which GPUs reach each other", func(e *endpoint) error { return e.readAccess(t.endpoints) })
	if err != nil {
		return err
	}
	t.copyBytes = most
	for _, e := range t.endpoints {
		t.copyBytes = min(t.copyBytes, 1<<(bits.Len(uint(max(least, e.memoryBytes/512)))-1))
	}
	// An all-reduce needs a tile for each GPU.
	bytes := max(slots*t.copyBytes, len(t.endpoints)*kernels.MemoryTileBytes)
	return t.onEach("allocating memory", func(e *endpoint) error { return e.allocate(bytes) })
}

// onEach works on all the GPUs at once, each in its own context.
func (t *test) onEach(step string, work func(*endpoint) error) error {
	return inParallel(t.endpoints, func(e *endpoint) error {
		return e.explain(e.Context.With(func() error {
			if err := e.Begin(step); err != nil {
				return err
			}
			return work(e)
		}))
	})
}

func (t *test) reportLocal(check string, gpu int, result api.Check) {
	result.Name = check
	t.report(Progress{LocalResult: &LocalResult{gpu, result}})
}

// inParallel returns the error of the first item that has one.
func inParallel[T any](items []T, work func(T) error) error {
	errs := make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { errs[i] = work(item) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

// neighbour is the GPU that many places further round the ring. The offset may be negative.
func (t *test) neighbour(e *endpoint, offset int) *endpoint {
	n := len(t.endpoints)
	return t.endpoints[(slices.Index(t.endpoints, e)+offset+n)%n]
}

// exceedsPeerLimit reports whether peer access must be given up after each use. Without an
// NVSwitch, a GPU can have only eight peers at a time.
func (t *test) exceedsPeerLimit() bool {
	return len(t.endpoints) > 8
}

func anyDamaged(transfers []*Transfer) bool {
	return slices.ContainsFunc(transfers, func(t *Transfer) bool { return t.Damage != "" })
}
