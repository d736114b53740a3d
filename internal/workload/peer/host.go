package peer

import (
	"cmp"
	"math"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/kernels"
)

// Keys of a GPU's speeds to and from the host, while all the others copy too. They are
// not judged, since cards share uplinks by design.
const (
	allToGPURate  = "all_at_once_to_gpu_bytes_per_second"
	allToHostRate = "all_at_once_to_host_bytes_per_second"
)

// A hostCopier is one GPU's part in the copies between the host and all GPUs at once.
type hostCopier struct {
	*endpoint
	host    cuda.Pinned
	device  harness.Region
	pattern kernels.Pattern
	result  api.Check
	// The fewest seconds.
	toGPU, toHost float64
}

// copyWithHost catches data that goes wrong only while every link to the host is busy. Each
// stage starts on all GPUs together, so that the copies overlap.
func (t *test) copyWithHost() error {
	const step = "copying between the host and all GPUs at once"
	bytes := min(slots*t.copyBytes, 64<<20)
	copiers := map[*endpoint]*hostCopier{}
	for _, e := range t.endpoints {
		copiers[e] = &hostCopier{endpoint: e, device: e.inbox.Slice(0, bytes), result: suite.Passed(""), toGPU: math.Inf(1), toHost: math.Inf(1)}
	}
	type stage = func(*hostCopier) error
	stages := []stage{(*hostCopier).pin}
	for range 3 {
		stages = append(stages, (*hostCopier).fillHost, (*hostCopier).upload, (*hostCopier).verifyAndRefill, (*hostCopier).download, (*hostCopier).verifyHost)
	}
	for _, run := range append(stages, (*hostCopier).finish) {
		err := t.onEach(step, func(e *endpoint) error {
			c := copiers[e]
			err := run(c)
			if c.result.Status != api.Pass || c.result.Measurements != nil {
				t.reportLocal(checks.Peer, e.Index, c.result)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *hostCopier) pin() (err error) {
	c.host, _, err = harness.PinNear(host.LocalCPUs(c.PCI.Value), c.device.Bytes())
	return err
}

func (c *hostCopier) fillHost() error {
	c.pattern = kernels.RandomPattern(c.rng)
	c.pattern.Fill(c.host)
	return nil
}

func (c *hostCopier) upload() error {
	seconds, err := cuda.Timed(func() error { return c.host.StartUpload(c.device.Start()) })
	c.toGPU = min(c.toGPU, seconds)
	return err
}

func (c *hostCopier) verifyAndRefill() error {
	damage, err := c.verify(c.device, c.pattern)
	c.note("to the GPU", damage)
	var fillErr error
	c.pattern, fillErr = c.fill(c.device)
	return cmp.Or(err, fillErr)
}

func (c *hostCopier) download() error {
	seconds, err := cuda.Timed(func() error { return c.host.StartDownload(c.device.Start()) })
	c.toHost = min(c.toHost, seconds)
	return err
}

func (c *hostCopier) verifyHost() error {
	c.note("to the host", harness.ReadHost(c.host, c.pattern).What)
	return nil
}

func (c *hostCopier) note(direction, damage string) {
	if damage != "" {
		suite.Flag(&c.result, api.ReasonWrongResult, "copy "+direction+", beside all other GPUs': "+damage)
	}
}

func (c *hostCopier) finish() error {
	bytes := float64(len(c.host))
	c.result.Measurements = map[string]float64{allToGPURate: bytes / c.toGPU, allToHostRate: bytes / c.toHost}
	return c.host.Free()
}
