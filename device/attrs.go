package device

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// Index is a GPU's number in NVML and nvidia-smi. It is not CUDA's [Ordinal].
type Index int

// CPU is the Index that stands for no GPU. It has none of a GPU's capabilities.
const CPU Index = -1

// ErrNoSuchDevice is wrapped by the error for an index, ordinal or UUID that names no GPU.
var ErrNoSuchDevice = errors.New("no such GPU")

type entry struct {
	gpu api.GPU
	err error
}

var (
	cache   atomic.Pointer[[]entry]
	filling sync.Mutex
)

var cpu = api.GPU{
	Identity:          api.Identity{Index: int(CPU), Name: api.Some("CPU")},
	CooperativeLaunch: api.Some(false),
	Float16:           api.Some(false),
	TensorCores:       api.Some(false),
	BFloat16:          api.Some(false),
	TF32:              api.Some(false),
	FP8:               api.Some(false),
}

// Count returns the number of GPUs, whatever CUDA_VISIBLE_DEVICES says.
func Count() (int, error) {
	entries, err := cached()
	return len(entries), err
}

// Attributes describes a GPU. For one that is lost or closed to this process, it
// returns what is known along with the error.
//
// The first call reads all GPUs through NVML and CUDA, and makes no context.
// Later calls allocate nothing, and are safe from any goroutine as long as the
// result's map is not changed. What only CUDA knows, such as the SM count, is
// unavailable if CUDA is broken or CUDA_VISIBLE_DEVICES hides the GPU.
func Attributes(index Index) (api.GPU, error) {
	if index == CPU {
		return cpu, nil
	}
	entries, err := cached()
	if err != nil {
		return api.GPU{}, err
	}
	if index < 0 || int(index) >= len(entries) {
		return api.GPU{}, fmt.Errorf("gpu %d: %w: the valid indices are %s", index, ErrNoSuchDevice, validIDs("the CPU", len(entries)))
	}
	return entries[index].gpu, entries[index].err
}

func validIDs(minusOne string, count int) string {
	switch count {
	case 0:
		return "-1 (" + minusOne + ") alone"
	case 1:
		return "-1 (" + minusOne + ") and 0"
	default:
		return fmt.Sprintf("-1 (%s) and 0 to %d", minusOne, count-1)
	}
}

// cached does not remember a failure, so a driver that comes later is found.
func cached() ([]entry, error) {
	if entries := cache.Load(); entries != nil {
		return *entries, nil
	}
	filling.Lock()
	defer filling.Unlock()
	if cache.Load() == nil {
		entries, err := readAll()
		if err != nil {
			return nil, err
		}
		cache.Store(&entries)
	}
	return *cache.Load(), nil
}

func readAll() (entries []entry, err error) {
	session, err := nvml.Open(nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }() // the attributes are good all the same
	count, err := session.Count()
	if err != nil {
		return nil, err
	}

	devices, cudaErr := nvml.CUDADevices()
	hidden := api.Denied
	if cudaErr != nil && !errors.Is(cudaErr, cuda.NoDevice) {
		hidden = api.Failed
	}
	entries = make([]entry, count)
	for i := range entries {
		e := &entries[i]
		card, err := session.Card(i)
		if err != nil {
			e.gpu = nvml.Unreadable(i, nvml.Explain(err))
		} else {
			e.gpu, e.err = card.Attributes()
			nvml.AddCUDA(&e.gpu, devices, hidden)
		}
		if err = cmp.Or(err, e.err); err != nil {
			e.err = fmt.Errorf("gpu %d: %w", i, err)
		}
	}
	return entries, nil
}
