package node

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/sensor"
)

// Select says which GPUs "gpud run" would take, and leases nothing. Like a run, it waits
// for self-tests that are in the way. If there are too few, the error is a [*device.NoFitError].
func Select(ctx context.Context, requirements Requirements) (api.Selection, error) {
	claim := lease.DirFromEnv().NewClaim(api.LeaseRun, "", lease.Inherited())
	leases, unreadable := claim.State()
	p, err := newPool(ctx, requirements)
	if err != nil {
		return api.Selection{}, err
	}
	if unreadable != nil {
		p.Notes = append(p.Notes, "Leases were not taken into account: "+unreadable.Error())
	}
	waiting, cancel := sensor.HalfOf(ctx)
	defer cancel()
	for {
		gpus, err := p.choose(leases, asIs)
		if err == nil || !p.wouldFit(leases, afterTests) || waiting.Err() != nil {
			return p.selection(gpus), err
		}
		since := time.Now()
		claim.Await(waiting, leases, uuidsOf(p.members), func() bool { return time.Since(since) > time.Second })
		leases, _ = claim.State()
		if err := p.refresh(ctx); err != nil {
			return p.selection(nil), err
		}
	}
}
