package device

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/lease/candidate"
	"github.com/gpud/gpud/internal/worker/pause"
)

// Pick makes the choice that "gpud select" would: it reads the GPUs, the findings and the leases
// as they are now, and gives them to [Choose]. The findings are the daemon's or, with none, those of
// a local check. Only the GPUs that CUDA shows this process are chosen. It reserves nothing.
//
// If there are too few, the error is a [*NoFitError]. It waits up to 30 s, or until ctx ends, for
// self-tests that are in the way. The selection's Notes say what could not be taken into account.
//
// Pick makes no context, but it may start CUDA, which then ignores any change to CUDA_VISIBLE_DEVICES.
// Use [OrdinalOf] for a GPU in this process, and the selection's VisibleDevices for another.
func Pick(ctx context.Context, needs Needs) (api.Selection, error) {
	const patience = 30 * time.Second
	settings, err := config.LoadIfPermitted(nil)
	if err != nil {
		return api.Selection{}, err
	}
	ctx = pause.WithSocket(ctx, settings.Socket.Path)
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	claim := lease.DirFromEnv().NewClaim(api.LeaseRun, "", lease.Inherited())
	leases, unreadable := claim.State()
	for {
		if problem := pause.Problem(ctx); problem != nil {
			return api.Selection{}, problem
		}
		s, err := readSurvey(ctx, &settings, needs)
		if err != nil {
			return api.Selection{}, err
		}
		if unreadable != nil {
			s.notes = append(s.notes, "Leases were not taken into account: "+unreadable.Error())
		}
		gpus, err := s.choose(leases, candidate.AsIs)
		if _, evenAfterTests := s.choose(leases, candidate.AfterTests); err == nil || evenAfterTests != nil || waiting.Err() != nil {
			return candidate.Selection(gpus, s.readings.Samples, s.notes), err
		}
		leases = candidate.AwaitTests(waiting, claim, leases, s.uuids())
		if ctx.Err() != nil {
			return candidate.Selection(nil, nil, s.notes), err
		}
	}
}

func (s *survey) choose(leases lease.State, assumed candidate.Assumption) ([]api.GPU, error) {
	candidates := make([]Candidate, len(s.members))
	for i, card := range s.members {
		candidates[i] = Candidate(candidate.Of(card, s.links[card.UUID], leases, assumed))
	}
	return Choose(s.needs, candidates)
}

func (s *survey) uuids() (uuids []api.UUID) {
	for _, card := range s.members {
		uuids = append(uuids, card.UUID)
	}
	return uuids
}
