package health

import (
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestSeemsInUse(t *testing.T) {
	const mebibyte = 1 << 20
	for _, c := range []struct {
		name                                 string
		usedMiB, sizeMiB                     uint64
		process                              string
		processMiB                           uint64
		utilization                          int
		list                                 api.Absence
		display, integrated, oldDriver, busy bool
	}{
		{name: "idle", usedMiB: 255, utilization: 19},
		{name: "a compute process", process: "compute", busy: true},
		{name: "an MPS client", process: "mps", busy: true},
		{name: "a game", process: "graphics", processMiB: 8000, usedMiB: 9000},
		{name: "a hidden job's memory", usedMiB: 256, busy: true},
		{name: "the same on a small card", usedMiB: 16, sizeMiB: 64, busy: true},
		{name: "a hidden job's work", utilization: 20, busy: true},
		{name: "a desktop's buffers", usedMiB: 2047, display: true},
		{name: "a hidden job beside a desktop", usedMiB: 2048, display: true, busy: true},
		{name: "an old driver's own memory", usedMiB: 1279, oldDriver: true},
		{name: "the host's memory", usedMiB: 9000, integrated: true},
		{name: "a list that failed", list: api.Failed, busy: true},
		{name: "a list that is unsupported", list: api.Unsupported},
	} {
		gpu := api.GPU{MemoryBytes: api.Optional[uint64]{Value: c.sizeMiB * mebibyte, Valid: c.sizeMiB > 0}, Integrated: api.Some(c.integrated)}
		sample := api.Sample{
			MemoryUsedBytes: api.Some(c.usedMiB * mebibyte), MemoryReservedBytes: api.Optional[uint64]{Valid: !c.oldDriver},
			UtilizationPercent: api.Some(c.utilization), DisplayActive: api.Some(c.display), Unavailable: map[string]api.Absence{"processes": c.list},
		}
		if c.process != "" {
			sample.Processes = api.Some([]api.Process{{PID: 7, Kind: c.process, MemoryBytes: api.Some(c.processMiB * mebibyte)}})
		}
		simtest.Equal(t, c.name, SeemsInUse(gpu, sample), c.busy)
	}
}
