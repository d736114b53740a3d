package node

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/sensor"
)

const (
	// turnGrace is how long a waiter gets to take a free GPU before it is plainly waiting for another.
	turnGrace = 2 * time.Second
	// contextGrace is how long a self-test gets to show up as a process on its GPU.
	contextGrace = 5 * time.Second
	// testLimit is how long a self-test is waited for without --wait. A deep one may take this.
	testLimit = 5 * time.Minute
)

// A leaseState is the lease of a self-test, a burn or a bench.
type leaseState struct {
	claim     *lease.Claim
	leaseKind api.LeaseKind
	// overrules is set for root's self-test, which a prolog runs: no user may keep it from an idle GPU.
	overrules bool
	// leased says who has the GPUs that are not ours, and underTest which of them is a self-test.
	leased    map[api.UUID]string
	underTest map[api.UUID]bool
	// obstacles holds the leases that the run's messages name.
	obstacles []api.Lease
	stopWatch context.CancelFunc
}

var leaseKinds = map[api.RunKind]api.LeaseKind{api.RunSelftest: api.LeaseSelftest, api.RunBurn: api.LeaseBurn, api.RunBench: api.LeaseBench}

// lease takes the targets that it can, all at once, so that two runs never hold what
// each other waits for. It returns the context to work in, and the targets as they are now.
func (r *run) lease(ctx context.Context, targets []sensor.Card) (context.Context, []sensor.Card) {
	r.leaseKind = leaseKinds[r.Kind]
	command := "gpud " + string(r.Kind)
	if r.Scheduled {
		r.leaseKind = api.LeaseScheduledTest
		command = "gpud's scheduled test"
	}
	if r.within == nil {
		r.within = lease.Inherited()
	}
	r.overrules = r.leaseKind == api.LeaseSelftest && os.Geteuid() == 0 && !r.ForOrdinaryUser
	r.claim = lease.DirFromEnv().NewClaim(r.leaseKind, command, r.within)

	targets, err := r.waitForLease(ctx, targets)
	if err != nil {
		r.claim.Release()
		r.Notes = append(r.Notes, "No lease was taken: "+err.Error())
	}
	if r.Scheduled {
		ctx, r.stopWatch = r.claim.UntilWanted(ctx)
	}
	return ctx, targets
}

func (s *leaseState) release() {
	if s.stopWatch != nil {
		s.stopWatch()
	}
	s.claim.Release()
}

func (r *run) waitForLease(ctx context.Context, targets []sensor.Card) ([]sensor.Card, error) {
	// Half of the time is kept for the other GPUs, should one never come free.
	limit := testLimit
	if r.leaseKind == api.LeaseBurn {
		limit = time.Minute / 2 // it has a minute beyond its duration
	}
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	waiting, cancel := awake.WithTimeout(ctx, limit)
	defer cancel()
	r.claim.LockLimit = min(r.claim.LockLimit, limit/2)

	started := time.Now()
	waited := false
	for {
		leases, err := r.claim.State()
		if err != nil || ctx.Err() != nil { // the children report an ended context
			return targets, err
		}
		usable := sensor.Filter(targets, func(c sensor.Card) bool { return sensor.Unusable(c) == nil })
		elapsed := awake.Since(started)
		last := r.Scheduled || waiting.Err() != nil
		if last {
			elapsed = testLimit // every grace is over
		}
		free, notes := r.partition(usable, leases, elapsed)
		if len(r.underTest) == 0 || last {
			if len(free) == 0 {
				r.claim.Release()
				return targets, nil
			}
			held, err := r.claim.Hold(uuidsOf(free), leases)
			if err != nil {
				return targets, err
			}
			if held {
				r.Notes = append(r.Notes, notes...)
				return r.confirmTargets(ctx, targets, free, waited), nil
			}
			continue
		}

		if err := r.claim.Queue(uuidsOf(usable)); err != nil {
			return targets, err
		}
		since := time.Now()
		r.claim.Await(waiting, leases, uuidsOf(usable), func() bool { return time.Since(since) > turnGrace/2 })
		waited = true
		if r.overrules && awake.Since(started) > contextGrace {
			targets, _ = sensor.Refresh(ctx, r.Cards, targets) // if the driver has failed, the test will say so
		}
	}
}

// partition returns the cards to lease, and records who has the others.
func (r *run) partition(cards []sensor.Card, leases lease.State, waited time.Duration) (free []sensor.Card, notes []string) {
	r.leased = map[api.UUID]string{}
	r.underTest = map[api.UUID]bool{}
	r.obstacles = nil
	for _, card := range cards {
		obstacles := leases.Obstacles[card.UUID]
		jobHolds := slices.ContainsFunc(obstacles, func(e lease.Entry) bool { return !e.Waiting && !e.Brief() })
		for _, e := range obstacles {
			// Root's own burn or test is trusted to be what it says.
			mayOverrule := r.overrules && (e.UID != 0 || e.Kind == api.LeaseRun) && r.Occupant(card) == ""
			switch {
			case r.Scheduled:
			case e.Waiting && !e.Brief() && jobHolds:
				continue // it is not next in any case
			case e.Waiting && e.Brief() && (!mayOverrule || waited < contextGrace), e.Waiting && waited < turnGrace:
				r.underTest[card.UUID] = true
			case e.Waiting && r.leaseKind == api.LeaseSelftest:
				continue // it waits for more GPUs, and a test will soon be over
			case mayOverrule && (!e.Brief() || waited >= contextGrace):
				notes = append(notes, fmt.Sprintf("gpu %d is %s, but no process uses it, so root tests it.", card.Index, r.describeObstacle(e)))
				continue
			case e.Brief():
				r.underTest[card.UUID] = true
			}
			if r.leased[card.UUID] == "" {
				r.leased[card.UUID] = r.describeObstacle(e)
			}
		}
		if r.leased[card.UUID] == "" || r.Share && !r.underTest[card.UUID] && !r.Scheduled {
			free = append(free, card)
		}
	}
	return free, notes
}

func (s *leaseState) describeObstacle(e lease.Entry) string {
	l := e.Lease()
	if !slices.ContainsFunc(s.obstacles, func(known api.Lease) bool { return reflect.DeepEqual(known, l) }) {
		s.obstacles = append(s.obstacles, l)
	}
	return lease.Describe(l)
}

// confirmTargets reads the cards again if the first reading may be out of date: what it took for a job may
// have been another self-test's child. It gives back the cards that will not be used.
func (r *run) confirmTargets(ctx context.Context, targets, held []sensor.Card, waited bool) []sensor.Card {
	if waited || slices.ContainsFunc(held, func(c sensor.Card) bool { return r.Occupant(c) != "" }) {
		targets, _ = sensor.Refresh(ctx, r.Cards, targets) // if the driver has failed, the test will say so
	}
	for _, card := range targets {
		if i := slices.IndexFunc(r.Cards, func(c sensor.Card) bool { return c.UUID == card.UUID && c.Index == card.Index }); i >= 0 {
			r.Cards[i] = card
		}
	}
	used := sensor.Filter(targets, func(c sensor.Card) bool {
		return slices.Contains(uuidsOf(held), c.UUID) && sensor.Unusable(c) == nil && (r.Share || r.occupant(c) == "")
	})
	_ = r.claim.Keep(uuidsOf(used)) // at worst it holds too many
	return targets
}

// occupant adds the holders of leases to the processes that the driver lists.
func (r *run) occupant(card sensor.Card) string {
	process := r.Occupant(card)
	holder := r.leased[card.UUID]
	if process != "" && holder != "" && !r.underTest[card.UUID] {
		return process + ", and " + holder
	} else if holder != "" {
		return holder
	}
	return process
}
