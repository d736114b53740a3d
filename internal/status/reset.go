package status

import (
	"context"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/status/local"
)

// lookForReset replaces brief readings with full ones while a fault stands that a reset clears.
// Only those show a reset, and a job's check would otherwise refuse a card that status calls healthy.
func lookForReset(ctx context.Context, c *local.Check) {
	isHung := func(g api.GPU) bool { return mayHang(errcode.Of(g.Problem)) }
	hasHung := c.Run != nil && slices.ContainsFunc(c.Run.GPUs, func(g api.GPUReport) bool { return mayHang(g.Reason) })
	if c.Readings.Problem != nil || hasHung || slices.ContainsFunc(c.Readings.GPUs, isHung) {
		return
	}
	if !c.AwaitsReset() {
		return
	}
	if full := Sample(ctx); full.Problem == nil {
		c.Readings = forCheck(full)
	}
}

// mayHang is true of a card that another reading would have to wait for.
func mayHang(reason api.Reason) bool {
	return errcode.IsHang(reason) || reason == api.ReasonTimeout
}
