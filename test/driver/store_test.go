package driver

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/simtest"
)

// current is the ordinal of this thread's context, or Stay if it has none.
func current(t *testing.T) device.Ordinal {
	t.Helper()
	simtest.Check(t, cuda.Init())
	if must(cuda.CurrentContext())(t) == 0 {
		return device.Stay
	}
	return device.Ordinal(must(cuda.CurrentDevice())(t))
}

func wantCurrent(t *testing.T, want device.Ordinal) {
	t.Helper()
	if got := current(t); got != want {
		t.Errorf("device %d is current, want %d", got, want)
	}
}

// pin keeps the test on one thread after its stores let go, so that it can look at that thread.
func pin(t *testing.T) {
	runtime.LockOSThread()
	wantCurrent(t, device.Stay)
}

func TestStoreRestoresNoContextAndKeepsMemory(t *testing.T) {
	pin(t)
	store := must(device.Select(0))(t)
	wantCurrent(t, 0)
	p := must(cuda.Alloc(1))(t)
	simtest.Check(t, p.Upload([]byte{42}))
	simtest.Check(t, store.Restore())
	simtest.Check(t, store.Restore())
	wantCurrent(t, device.Stay)

	simtest.Check(t, device.With(0, func() error {
		got := []byte{0}
		simtest.Check(t, p.Download(got))
		if got[0] != 42 {
			t.Errorf("the allocation holds %d after a restore", got[0])
		}
		return p.Free()
	}))
	if err := store.Set(0); err == nil {
		t.Error("a restored store could still be set")
	}
}

func TestStoresNestAndChange(t *testing.T) {
	needDevices(t, 3)
	pin(t)
	outer := must(device.Select(1))(t)
	staying := must(device.Select(device.Stay))(t)
	wantCurrent(t, 1)
	inner := must(device.Select(2))(t)
	simtest.Check(t, inner.Set(0))
	simtest.Check(t, inner.Set(device.Stay))
	wantCurrent(t, 0)
	simtest.Check(t, inner.Restore())
	wantCurrent(t, 1)
	simtest.Check(t, staying.Set(2))
	simtest.Check(t, staying.Restore())
	wantCurrent(t, 1)
	simtest.Check(t, outer.Restore())
	wantCurrent(t, device.Stay)
}

func TestStoreRestoresAfterErrorAndPanic(t *testing.T) {
	pin(t)
	failure := errors.New("failure")
	wantError(t, device.With(0, func() error { return failure }), failure)
	wantCurrent(t, device.Stay)

	defer func() {
		if recover() == nil {
			t.Error("the panic was swallowed")
		}
		wantCurrent(t, device.Stay)
	}()
	_ = device.With(0, func() error { panic("in the body") })
}

func TestKeptSelectionOutlastsRestore(t *testing.T) {
	store := must(device.Select(0))(t)
	store.Keep()
	simtest.Check(t, store.Restore())
	runtime.Gosched()
	wantCurrent(t, 0)
}

func TestBadOrdinalNamesTheValidOnesAndChangesNothing(t *testing.T) {
	pin(t)
	store := must(device.Select(0))(t)
	for _, ordinal := range []device.Ordinal{-2, 1000} {
		err := store.Set(ordinal)
		wantError(t, err, device.ErrNoSuchDevice)
		if !strings.Contains(err.Error(), "-1 (stay) and 0") {
			t.Errorf("%q does not name the valid ordinals", err)
		}
	}
	wantCurrent(t, 0)
	simtest.Check(t, store.Restore())
	_, err := device.OrdinalOf("GPU-00000000-0000-0000-0000-000000000000")
	wantError(t, err, device.ErrNoSuchDevice)
}

func TestStorePinsItsThreadAndTouchesNoOtherGPU(t *testing.T) {
	devices := must(cuda.Devices())(t)
	chosen := device.Ordinal(min(2, len(devices)-1))
	var goroutines sync.WaitGroup
	for range 32 {
		goroutines.Go(func() {
			err := device.With(chosen, func() error {
				thread := unix.Gettid()
				for range 50 {
					runtime.Gosched()
					if d, err := cuda.CurrentDevice(); err != nil || d != devices[chosen] || unix.Gettid() != thread {
						return errors.Join(err, errors.New("the selection moved"))
					}
				}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	goroutines.Wait()
	// No test selects the fourth.
	if len(devices) > 3 && must(devices[3].PrimaryActive())(t) {
		t.Error("a context appeared on a GPU that nobody selected")
	}
}
