package subject

import (
	"fmt"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// An observer looks at the GPU through NVML before a test, and again after it.
type observer struct {
	session *nvml.Session
	card    *nvml.Card
	// lost is set if there is no card because it is lost.
	lost error
	// gpu holds only the identity.
	gpu               api.GPU
	graphics, virtual bool
	memoryShare       string
	limits            api.Load
	cores             int
	eccBefore         api.Optional[uint64]
	// xids is nil unless NVML has agreed to report them.
	xids *nvml.XidListener
}

func newObserver(uuid api.UUID, wantsXids bool) *observer {
	o := &observer{gpu: nvml.Unreadable(nvml.WholeNode, nil), memoryShare: "its own memory"}
	var err error
	if o.session, err = nvml.Open(nil); err == nil {
		if o.card, err = o.session.Find(uuid); err != nil && nvml.Explain(err).Code == api.ReasonGPULost {
			o.lost = err
		}
	}
	if o.card != nil {
		o.gpu = o.card.Identify()
		o.graphics = o.card.DrawsGraphics()
		if size, err := o.card.MemoryBytes(); err == nil {
			o.memoryShare = format.Bytes(size)
		}
		o.virtual, _ = o.card.Virtual()
		o.limits = o.card.Limits()
		o.cores = o.card.Cores()
		count, err := o.card.UncorrectedECC()
		o.eccBefore = api.Optional[uint64]{Value: count, Valid: err == nil}
		if listener := nvml.NewXidListener(o.session); wantsXids && listener.Add(o.card, o.gpu.Identity) == nil {
			o.xids = listener
		}
	}
	o.gpu.UUID = uuid
	delete(o.gpu.Unavailable, "uuid")
	return o
}

// takeXids returns the first of those that have come. Unlike the kernel log, they need no privilege.
func (o *observer) takeXids() (xids []api.Event) {
	const most = 256
	for o.xids != nil && len(xids) < most {
		xid, _ := o.xids.Next(0) // finish finds out whether the card is lost
		if xid == nil {
			break
		}
		xids = append(xids, *xid)
	}
	return xids
}

// finish adds a check if uncorrectable errors appeared, or can no longer be counted.
// It returns an error if the card was lost, which explains whatever else went wrong.
func (o *observer) finish(report *api.GPUReport) error {
	if o.card == nil {
		report.NotCovered = append(report.NotCovered, "ECC errors and speeds, since NVML did not answer")
		return o.lost
	}
	report.Load.TemperatureCelsius = max(report.Load.TemperatureCelsius, o.card.Temperature())
	c := api.Check{Name: "ecc"}
	switch after, err := o.card.UncorrectedECC(); {
	case !o.eccBefore.Valid:
		report.NotCovered = append(report.NotCovered, "ECC errors, which this GPU does not report")
	case err != nil:
		problem := nvml.Explain(err)
		suite.Flag(&c, problem.Code, problem.Message)
	case after > o.eccBefore.Value:
		suite.Flag(&c, api.ReasonUncorrectableECC, fmt.Sprintf("%s during the test. Drain the GPU, reset it and test again",
			format.Count(int(after-o.eccBefore.Value), "uncorrectable ECC error")))
	}
	if c.Status != "" && o.card.Err() == nil {
		report.Checks = append(report.Checks, c)
	}
	return o.card.Err()
}

// close does not wait long: a shutdown that hangs says nothing of this card.
func (o *observer) close() {
	if o.session == nil {
		return
	}
	closed := make(chan error, 1)
	go func() { closed <- o.session.Close() }()
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
}
