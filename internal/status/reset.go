package status

import (
	"context"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
)

// lookForReset replaces brief readings with full ones while a fault stands that a reset clears.
// Only those show a reset, and a job's check would otherwise refuse a card that status calls healthy.
func (c *localCheck) lookForReset(ctx context.Context) {
	isHung := func(g api.GPU) bool { return mayHang(errcode.Of(g.Problem)) }
	hasHung := c.run != nil && slices.ContainsFunc(c.run.GPUs, func(g api.GPUReport) bool { return mayHang(g.Reason) })
	if c.readings.Problem != nil || hasHung || slices.ContainsFunc(c.readings.GPUs, isHung) {
		return
	}
	if !slices.ContainsFunc(c.ours(c.evaluate().Findings), health.AwaitsReset) {
		return
	}
	if full := Sample(ctx); full.Problem == nil {
		c.readings = full
	}
}

// mayHang is true of a card that another reading would have to wait for.
func mayHang(reason api.Reason) bool {
	return errcode.IsHang(reason) || reason == api.ReasonTimeout
}
