// Package subject makes a GPU ready to be tested in this process, and watches
// for what the driver notices while it is.
package subject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
)

// Subject is the GPU under test, whose context is current.
type Subject struct {
	*harness.Harness
	// Card is nil if NVML does not answer, which only narrows what can be judged.
	Card *nvml.Card
	// Cores counts the float32 lanes, or is 0.
	Cores int

	instance, virtual bool
}

// HasItsOwnSpeed reports whether the card's speed depends on nothing but itself.
func (s *Subject) HasItsOwnSpeed() bool {
	return s.Card != nil && !s.instance && !s.virtual && !s.Gentle && !s.GPU.Integrated
}

// Test runs body with the GPU selected. Whatever fails is in the report, which is
// yet to be judged.
func Test(ctx context.Context, uuid api.UUID, body func(*Subject, *api.GPUReport) error) api.GPUReport {
	hooks := harness.HooksOf(ctx)
	hooks.Step("starting CUDA", true)
	observe := sync.OnceValue(func() *observer { return newObserver(uuid, hooks.Xids != nil) })
	go observe()

	report := suite.NewGPUReport(api.GPU{})
	err := withContext(hooks, uuid, func(gpu nvml.CUDADevice) error {
		hooks.Step("starting NVML", true)
		o := observe()
		report = suite.NewGPUReport(o.gpu)
		report.Load = o.limits
		s := &Subject{Harness: harness.New(ctx, gpu.Properties), Card: o.card, Cores: o.cores, instance: o.gpu.ParentUUID != "", virtual: o.virtual}
		s.Gentle = gpu.Watchdog || o.graphics
		if s.instance {
			report.NotCovered = append(report.NotCovered, fmt.Sprintf(
				"the rest of the card: this MIG instance has %s and %s", format.Count(gpu.SMs, "SM"), o.memoryShare))
		}
		err := body(s, &report)
		report.SMs = s.SeenSMs()
		hooks.Step("cleaning up", false)
		return cmp.Or(err, s.Close())
	})

	hooks.Step("starting NVML", true)
	o := observe()
	defer o.close()
	hooks.Step("reading the ECC counts", false)
	if xids := o.takeXids(); xids != nil {
		hooks.Xids(xids)
	}
	report.Identity = o.gpu.Identity
	report.Unavailable = suite.NewGPUReport(o.gpu).Unavailable
	if err = cmp.Or(o.finish(&report), err); err != nil {
		report.Outcome = errcode.Outcome(nvml.Explain(err))
	}
	return report
}

func withContext(hooks harness.Hooks, uuid api.UUID, f func(nvml.CUDADevice) error) error {
	if err := cuda.Init(); err != nil {
		return err
	}
	ordinal, err := device.OrdinalOf(uuid)
	if errors.Is(err, device.ErrNoSuchDevice) {
		return &api.Problem{Code: api.ReasonNoGPU, Message: err.Error() + "."}
	}
	if err != nil {
		return err
	}
	devices, err := nvml.CUDADevices()
	if int(ordinal) >= len(devices) || !devices[ordinal].Is(uuid) {
		return cmp.Or(err, device.ErrNoSuchDevice)
	}
	hooks.Step("creating a context", false)
	return device.With(ordinal, func() error { return f(devices[ordinal]) })
}
