package subject

import (
	"fmt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/probe"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/words"
)

// An observer looks at the GPU through NVML before a test, and again after it.
type observer struct {
	session *probe.Session
	card    *probe.Card
	// gpu holds only the identity.
	gpu               api.GPU
	graphics, virtual bool
	memoryShare       string
	eccBefore         api.Optional[uint64]
}

func newObserver(uuid api.UUID) *observer {
	o := &observer{gpu: probe.Unreadable(probe.WholeNode, nil), memoryShare: "its own memory"}
	var err error
	if o.session, err = probe.Open(nil); err == nil {
		o.card, _ = o.session.Find(uuid)
	}
	if o.card != nil {
		o.gpu = o.card.Identify()
		usage := o.card.Usage()
		if o.graphics = usage.DrawsGraphics(); usage.TotalBytes > 0 {
			o.memoryShare = words.Bytes(usage.TotalBytes)
		}
		o.virtual, _ = o.card.Virtual()
		count, err := o.card.UncorrectedECC()
		o.eccBefore = api.Optional[uint64]{Value: count, Valid: err == nil}
	}
	o.gpu.UUID = uuid
	delete(o.gpu.Unavailable, "uuid")
	return o
}

// finish adds a failed check if uncorrectable errors appeared. It returns an error
// if the card was lost, which explains whatever else went wrong.
func (o *observer) finish(report *api.GPUReport) error {
	if o.session != nil {
		defer func() { _ = o.session.Close() }() // nothing of the test depends on it
	}
	after, err := uint64(0), error(nil)
	if o.card != nil {
		after, err = o.card.UncorrectedECC()
	}
	switch before := o.eccBefore; {
	case !before.Valid || err != nil:
		report.NotCovered = append(report.NotCovered, "ECC errors, which this GPU does not report")
	case after > before.Value:
		c := api.Check{Name: "ecc"}
		suite.Flag(&c, api.ReasonUncorrectableECC, fmt.Sprintf(
			"%s during the test. Drain the GPU, reset it and test again", words.Count(int(after-before.Value), "uncorrectable ECC error")))
		report.Checks = append(report.Checks, c)
	}
	if o.card == nil {
		return nil
	}
	return o.card.Err()
}
