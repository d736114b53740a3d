package device

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// Ordinal is a device's number in CUDA, within this process. It follows
// CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER, so it is not NVML's [Index].
type Ordinal int

// Stay is the Ordinal that leaves the current device as it is.
const Stay Ordinal = -1

// OrdinalOf finds a GPU or MIG instance among those that CUDA can see.
func OrdinalOf(uuid api.UUID) (Ordinal, error) {
	devices, err := nvml.CUDADevices()
	if i := slices.IndexFunc(devices, func(d nvml.CUDADevice) bool { return d.Is(uuid) }); i >= 0 {
		return Ordinal(i), nil
	}
	if err != nil {
		return Stay, fmt.Errorf("%s: %w", uuid, err)
	}
	visible := make([]string, len(devices))
	for i, d := range devices {
		visible[i] = d.UUID
	}
	return Stay, fmt.Errorf("%s: %w: CUDA sees only %v; check CUDA_VISIBLE_DEVICES", uuid, ErrNoSuchDevice, visible)
}

// A Store holds a device selection for the goroutine that made it, and puts back
// what was current before. Only that goroutine may use it. Stores nest, and are
// restored in the reverse order.
//
// A Store selects the device's primary context, so code that uses the CUDA runtime
// sees the selection too. That context is never released, and memory allocated in
// it outlives the Store. What is restored is the previous context, which may be
// none, so no context ever appears on a GPU that nobody selected.
type Store struct {
	previous cuda.Context
	saved    bool
	keep     bool
	done     bool
}

// Select makes a device current, and pins the goroutine to its OS thread until
// [Store.Restore], which the caller should defer. On error nothing has changed.
func Select(ordinal Ordinal) (*Store, error) {
	runtime.LockOSThread()
	s := &Store{}
	if err := s.Set(ordinal); err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	return s, nil
}

// With runs f with a device selected, and restores even if f fails or panics.
func With(ordinal Ordinal, f func() error) (err error) {
	s, err := Select(ordinal)
	if err != nil {
		return err
	}
	defer func() {
		if restoreErr := s.Restore(); restoreErr != nil {
			err = errors.Join(err, restoreErr)
		}
	}()
	return f()
}

// Set changes the device again. Restore still goes back to before the first change.
func (s *Store) Set(ordinal Ordinal) error {
	if s.done {
		return errors.New("device.Store: Set after Restore; call Select again")
	}
	if ordinal == Stay {
		return nil
	}
	if err := s.switchTo(ordinal); err != nil {
		return fmt.Errorf("select CUDA device %d: %w", ordinal, err)
	}
	return nil
}

func (s *Store) switchTo(ordinal Ordinal) error {
	target, err := primaryContext(ordinal)
	if err != nil {
		return err
	}
	current, err := cuda.CurrentContext()
	if err != nil {
		return err
	}
	if !s.saved {
		s.previous = current
		s.saved = true
	}
	if current == target {
		return nil
	}
	return target.MakeCurrent()
}

// Keep turns restoring off. The selection then outlasts Restore, and so the
// goroutine stays pinned to the thread that holds it.
func (s *Store) Keep() {
	s.keep = true
}

// Restore puts the previous context back. Calling it again does nothing.
func (s *Store) Restore() error {
	if s.done {
		return nil
	}
	s.done = true
	if s.saved && s.keep {
		return nil
	}
	if s.saved {
		current, err := cuda.CurrentContext()
		if err != nil || current != s.previous {
			err = s.previous.MakeCurrent()
		}
		if err != nil {
			// The thread stays pinned, so that no other goroutine inherits its context.
			return fmt.Errorf("restore the CUDA context: %w", err)
		}
	}
	runtime.UnlockOSThread()
	return nil
}

// primaries holds a *primary for each Ordinal that has been selected.
var primaries sync.Map

type primary struct {
	sync.Mutex
	context cuda.Context
}

// primaryContext retains a device's context the first time, and again if the
// caller's own CUDA code has since reset the device.
func primaryContext(ordinal Ordinal) (cuda.Context, error) {
	devices, err := cuda.Devices()
	if err != nil {
		return 0, err
	}
	if ordinal < 0 || int(ordinal) >= len(devices) {
		return 0, fmt.Errorf("%w: the valid ordinals are %s", ErrNoSuchDevice, validIDs("stay", len(devices)))
	}
	slot, _ := primaries.LoadOrStore(ordinal, &primary{})
	p, _ := slot.(*primary)
	p.Lock()
	defer p.Unlock()
	if p.context != 0 {
		if active, err := devices[ordinal].PrimaryActive(); err != nil || active {
			return p.context, err
		}
	}
	p.context, err = devices[ordinal].RetainPrimary()
	return p.context, err
}
