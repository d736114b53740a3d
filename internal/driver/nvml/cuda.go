package nvml

import (
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
)

// CUDADevice is a device as CUDA sees it.
type CUDADevice struct {
	Device cuda.Device
	// UUID lacks the "GPU-" or "MIG-" that NVML puts first.
	UUID string
	cuda.Properties
}

// Is reports whether NVML knows this device by the given UUID.
func (d CUDADevice) Is(uuid api.UUID) bool {
	_, bare, _ := strings.Cut(string(uuid), "-")
	return d.UUID != "" && strings.EqualFold(bare, d.UUID)
}

// CUDADevices lists the visible devices by ordinal, and makes no context. A device
// that does not answer keeps its place, with no UUID; the error is then its own.
func CUDADevices() ([]CUDADevice, error) {
	handles, err := cuda.Devices()
	devices := make([]CUDADevice, len(handles))
	for i, handle := range handles {
		uuid, failure := handle.UUID()
		var properties cuda.Properties
		if failure == nil {
			properties, failure = handle.Properties()
		}
		if failure != nil {
			err = failure
			continue
		}
		devices[i] = CUDADevice{handle, uuid, properties}
	}
	return devices, err
}

// AddCUDA fills in the attributes that only CUDA has. If g is not among the
// devices, those not yet known are unavailable for the given reason.
func AddCUDA(g *api.GPU, devices []CUDADevice, otherwise api.Absence) {
	var p *cuda.Properties
	for _, d := range devices {
		if d.Is(g.UUID) {
			p = &d.Properties
		}
	}
	found := p != nil
	if !found {
		p = &cuda.Properties{}
	} else if !g.SMArch.Valid {
		setArch(g, p.Arch, nil)
	}
	f := filler{g.Unavailable, found, otherwise}
	fill(f, "sm_count", &g.SMCount, p.SMs)
	fill(f, "shared_memory_per_sm_bytes", &g.SharedMemoryPerSMBytes, p.SharedPerSM)
	fill(f, "shared_memory_per_block_bytes", &g.SharedMemoryPerBlockBytes, p.SharedPerBlock)
	fill(f, "shared_memory_per_block_opt_in_bytes", &g.SharedMemoryPerBlockOptInBytes, p.SharedOptIn)
	fill(f, "l2_bytes", &g.L2Bytes, p.L2)
	fill(f, "cooperative_launch", &g.CooperativeLaunch, p.CooperativeLaunch)
	fill(f, "integrated", &g.Integrated, p.Integrated)
}

type filler struct {
	unavailable map[string]api.Absence
	found       bool
	otherwise   api.Absence
}

func fill[T any](f filler, key string, field *api.Optional[T], value T) {
	if f.found {
		*field = api.Some(value)
		delete(f.unavailable, key)
	} else if !field.Valid {
		f.unavailable[key] = f.otherwise
	}
}
