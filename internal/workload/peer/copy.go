// Package peer checks copies between GPUs, from one process that sees them all.
package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/kernels"
)

// Transfer is the result of copying from one GPU to another, by their NVML indices.
type Transfer struct {
	From, To int
	// Route is the same for transfers that should be equally fast.
	Route string
	// Damage is empty if every copy arrived whole.
	Damage       string
	Intermittent bool
	// Rate is the best of the copies, in bytes a second.
	Rate float64
	// Words counts those that were verified.
	Words float64
}

// An end is one GPU, with its buffer.
type end struct {
	api.Identity
	*harness.Harness
	ordinal device.Ordinal
	device  cuda.Device
	context cuda.Context
	buffer  harness.Region
	card    *nvml.Card
}

// Copy tries every ordered pair of GPUs, one at a time. It leaves its memory and
// contexts for the end of the process to free.
func Copy(ctx context.Context, gpus []api.Identity, plan checks.Plan, report func(Transfer)) (err error) {
	hooks := harness.HooksOf(ctx)
	hooks.Step("starting CUDA", true)
	devices, err := nvml.CUDADevices()
	if err != nil {
		return err
	}
	store, err := device.Select(device.Stay)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, store.Restore()) }()
	session, _ := nvml.Open(nil) // without it, routes are told apart less finely

	size := 64 << 20
	for _, d := range devices {
		size = min(size, d.SMs<<19)
	}
	ends := make([]*end, len(gpus))
	for i, gpu := range gpus {
		hooks.Step("creating a context on "+format.Label(gpu), false)
		if ends[i], err = newEnd(ctx, store, devices, gpu, size); err != nil {
			return fmt.Errorf("%s: %w", format.Label(gpu), err)
		}
		if session != nil {
			ends[i].card, _ = session.Find(gpu.UUID)
		}
	}
	if plan.InjectInto == checks.Peer {
		ends[1].Inject(harness.Random(plan.Seed, "injection"), api.Optional[int]{})
	}

	rng := harness.Random(plan.Seed, checks.Peer)
	for _, from := range ends {
		for _, to := range ends {
			if from == to {
				continue
			}
			t, err := transfer(store, rng, from, to)
			if errors.Is(err, cuda.NVLinkUncorrectable) || errors.Is(err, cuda.ECCUncorrectable) {
				t.Damage = err.Error()
				t.Intermittent = false
			}
			if err == nil || t.Damage != "" {
				report(t)
			}
			if err != nil {
				return fmt.Errorf("gpu %d to gpu %d: %w", from.Index, to.Index, err)
			}
		}
	}
	return nil
}

func newEnd(ctx context.Context, store *device.Store, devices []nvml.CUDADevice, gpu api.Identity, size int) (e *end, err error) {
	e = &end{Identity: gpu}
	if e.ordinal, err = device.OrdinalOf(gpu.UUID); err != nil {
		return nil, err
	}
	if err := store.Set(e.ordinal); err != nil {
		return nil, err
	}
	e.Harness = harness.New(ctx, devices[e.ordinal].Properties)
	e.device = devices[e.ordinal].Device
	if e.context, err = cuda.CurrentContext(); err == nil {
		e.buffer, err = e.AllocateWhole(size)
	}
	return e, err
}

func transfer(store *device.Store, rng *rand.Rand, from, to *end) (t Transfer, err error) {
	t = Transfer{From: from.Index, To: to.Index}
	step := fmt.Sprintf("copying from gpu %d to gpu %d", from.Index, to.Index)
	if err := cmp.Or(from.Begin(step), to.Begin(step)); err != nil {
		return t, err
	}
	var direct bool
	if t.Route, direct, err = connect(store, from, to); err != nil {
		return t, err
	}
	if direct {
		// Without an NVSwitch, a GPU can have only eight peers at a time.
		defer func() { err = cmp.Or(err, store.Set(from.ordinal), cuda.DisablePeerAccess(to.context)) }()
	}
	for range 3 {
		damage, seconds, err := copyOnce(store, kernels.RandomPattern(rng), from, to)
		if err != nil {
			return t, err
		}
		t.Damage = cmp.Or(t.Damage, damage.What)
		t.Intermittent = t.Intermittent || damage.What == ""
		t.Words += float64(to.buffer.Bytes() / 8)
		t.Rate = max(t.Rate, float64(to.buffer.Bytes())/seconds)
	}
	t.Intermittent = t.Intermittent && t.Damage != ""
	return t, nil
}

// connect opens the direct path, if there is one, and describes the route.
func connect(store *device.Store, from, to *end) (route string, direct bool, err error) {
	direct, rank, err := from.device.PeerLink(to.device)
	if err != nil {
		return "", false, err
	}
	distance := -1
	if from.card != nil && to.card != nil {
		distance, _ = from.card.Distance(to.card)
	}
	if direct {
		if err = store.Set(from.ordinal); err == nil {
			err = cuda.EnablePeerAccess(to.context)
		}
	}
	return fmt.Sprint(from.Name, to.Name, direct, rank, distance), direct, err
}

// copyOnce needs no poison: the target still holds another pattern.
func copyOnce(store *device.Store, pattern kernels.Pattern, from, to *end) (damage harness.Damage, seconds float64, err error) {
	if err := store.Set(from.ordinal); err != nil {
		return damage, 0, err
	}
	if _, err := from.Write(from.buffer, pattern); err != nil {
		return damage, 0, err
	}
	seconds, err = cuda.Timed(func() error {
		return cuda.StartPeerCopy(to.buffer.Start(), to.context, from.buffer.Start(), from.context, to.buffer.Bytes())
	})
	if err == nil {
		err = store.Set(to.ordinal)
	}
	if err == nil {
		damage, _, err = to.Read(kernels.Verify, to.buffer, pattern)
	}
	return damage, seconds, err
}
