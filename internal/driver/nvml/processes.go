package nvml

import (
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// IsGraphics reports whether a process only draws. The others are compute processes and MPS clients.
func IsGraphics(p api.Process) bool {
	return p.Kind == "graphics"
}

// DrawsGraphics reports whether someone may be looking at what the sampled GPU draws.
func DrawsGraphics(s api.Sample) bool {
	return s.DisplayActive.Value || slices.ContainsFunc(s.Processes.Value, IsGraphics)
}

// DrawsGraphics takes just the readings that the function of that name needs.
func (c *Card) DrawsGraphics() bool {
	return DrawsGraphics(NewSampler(c, api.Identity{}).take(func(r *Reading) bool { return r.Key == "processes" || r.Key == "display_active" }))
}

func processList(kind, function string) getter[[]api.Process] {
	return paced(function, func(c *Card) ([]api.Process, error) { return c.processesWithGone(kind, function) })
}

func computeProcesses() getter[[]api.Process] {
	return processList("compute", "nvmlDeviceGetComputeRunningProcesses")
}

// processes joins the driver's three lists. The result is unavailable only if the compute list is.
func processes() getter[[]api.Process] {
	compute := computeProcesses()
	mps := processList("mps", "nvmlDeviceGetMPSComputeRunningProcesses")
	graphics := processList("graphics", "nvmlDeviceGetGraphicsRunningProcesses")
	return func(s *Sampler) result[[]api.Process] {
		r := compute(s)
		all := append([]api.Process{}, r.value...)
		all = append(all, mps(s).value...)
		all = append(all, graphics(s).value...)
		s.nameProcesses(all)
		r.value = all
		return r
	}
}

// processesWithGone asks again if a process is gone, since it may have ended just after it was listed.
func (c *Card) processesWithGone(kind, function string) ([]api.Process, error) {
	list, err := c.processes(kind, function)
	gone := map[int]bool{}
	for _, p := range list {
		if host.IsGone(p.PID) {
			gone[p.PID] = true
		}
	}
	if len(gone) == 0 {
		return list, err
	}
	list, err = c.processes(kind, function)
	for i, p := range list {
		list[i].Gone = gone[p.PID]
	}
	return list, err
}

// nameProcesses reads /proc only for a process that the last sample did not have.
func (s *Sampler) nameProcesses(all []api.Process) {
	names := map[int]string{}
	for i, p := range all {
		name, known := s.processNames[p.PID]
		if !known {
			name = host.ProcessName(p.PID)
		}
		names[p.PID] = name
		all[i].Name = name
	}
	s.processNames = names
}

// countProcesses counts once a process that is of two kinds.
func countProcesses(s *api.Sample) float64 {
	pids := map[int]bool{}
	for _, p := range s.Processes.Value {
		pids[p.PID] = true
	}
	return float64(len(pids))
}

// processes calls the library directly. go-nvml would choose _v3 and a buffer
// that just fits, and some R535 drivers write larger records through _v3.
func (c *Card) processes(kind, function string) ([]api.Process, error) {
	if err := c.Err(); err != nil {
		return nil, err
	}
	symbol := function + "_v2"
	f, ok := c.session.library.Lookup(symbol)
	if !ok {
		symbol = function + "_v3"
		f, _ = c.session.library.Lookup(symbol)
	}
	for room := 64; ; room *= 8 {
		records, err := get(c, symbol, func() ([]nvml.ProcessInfo_v2, nvml.Return) {
			count := uint32(room)
			buffer := make([]nvml.ProcessInfo_v2, 2*room)
			code := f.Call(handleOf(c.handle), uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&buffer[0])))
			return buffer[:min(int(count), room)], nvml.Return(code)
		})
		if errors.Is(err, nvml.ERROR_INSUFFICIENT_SIZE) && room < 1<<15 {
			continue
		}
		list := make([]api.Process, len(records))
		for i, r := range records {
			list[i] = api.Process{PID: int(r.Pid), Kind: kind}
			if r.UsedGpuMemory != math.MaxUint64 {
				list[i].MemoryBytes = api.Some(r.UsedGpuMemory)
			}
		}
		return list, err
	}
}
