package node

import (
	"context"
	"errors"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/lease/candidate"
	"github.com/gpud/gpud/internal/sensor"
)

// ErrUnderTest is joined to a [*device.NoFitError] if only self-tests are in the way of a [Caller], which waits by itself.
var ErrUnderTest = errors.New("self-tests are in the way")

// Select says which GPUs "gpud run" would take, and leases nothing. Like a run, it waits
// for self-tests that are in the way. If there are too few, the error is a [*device.NoFitError].
func Select(ctx context.Context, requirements Requirements) (api.Selection, error) {
	within, _ := requirements.Caller.lookupEnv(lease.Variable)
	claim := lease.DirFromEnv().NewClaim(api.LeaseRun, "", lease.Within(within))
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
		gpus, err := p.choose(leases, candidate.AsIs)
		if err == nil || !p.wouldFit(leases, candidate.AfterTests) || waiting.Err() != nil {
			return p.selection(gpus), err
		}
		if requirements.Caller != nil {
			return p.selection(nil), errors.Join(err, ErrUnderTest)
		}
		leases = candidate.AwaitTests(waiting, claim, leases, uuidsOf(p.members))
		if err := p.refresh(ctx); err != nil {
			return p.selection(nil), err
		}
	}
}
