// Package candidate decides whether a job may have a GPU now, from its sample, the findings and
// the leases. The commands, the daemon and package device all ask it, and then call device.Choose.
package candidate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/suite"
)

// An Assumption says which of the things that keep a GPU busy a choice takes to have ended.
type Assumption int

// The assumptions.
const (
	AsIs           Assumption = iota
	AfterTests                // self-tests, with their processes
	AfterTurns                // those, and the waiters ahead
	AfterProcesses            // no lease, but all that the driver showed at the last reading
)

// A Card is what is known of a GPU, apart from its leases.
type Card struct {
	api.GPU
	Sample api.Sample
	// Objection is as [Objection] gives it.
	Objection *api.Problem
	// IsIntegrated is called only where that matters.
	IsIntegrated func() bool
}

// A Candidate converts to a device.Candidate, given device.Link.
type Candidate[Link ~string] struct {
	api.GPU
	FreeBytes, UsedBytes api.Optional[uint64]
	Busy                 string
	LastResort           bool
	Links                map[api.UUID]Link
}

// Objection says why the findings keep a GPU from a job that needs so many, or returns nil.
func Objection(h api.Health, id api.Identity, count int) *api.Problem {
	if count > 1 {
		return cmp.Or(health.Objection(h, id), health.PeerObjection(h.Findings, id))
	}
	return health.Objection(h, id)
}

// Of puts a card's state together.
func Of[Link ~string](card Card, links map[api.UUID]Link, leases lease.State, assumed Assumption) Candidate[Link] {
	c := Candidate[Link]{
		GPU: card.GPU, FreeBytes: card.Sample.MemoryFreeBytes, UsedBytes: card.Sample.MemoryUsedBytes,
		LastResort: nvml.DrawsGraphics(card.Sample) || health.IsActive(card.Sample), Links: links,
	}
	c.Problem = cmp.Or(card.Problem, card.Objection)
	if c.Problem == nil && leases.Outer != nil && !slices.Contains(leases.Outer, card.UUID) {
		c.Problem = &api.Problem{Code: api.ReasonDenied, Message: "it is not among the GPUs of the enclosing 'gpud run'"}
	}
	if c.Problem != nil {
		return c
	}

	idle := assumed == AfterProcesses
	for _, e := range leases.Obstacles[card.UUID] {
		if ended := e.Brief() && assumed == AfterTests || (e.Brief() || e.Waiting) && assumed == AfterTurns; !ended {
			c.Busy = "leased"
			if assumed == AsIs {
				c.Busy = lease.Describe(e.Lease())
			}
			return c
		}
		idle = true // the process that the driver showed may have been a test's
	}
	if idle {
		c.FreeBytes.Value += c.UsedBytes.Value
		c.UsedBytes.Value = 0
	} else {
		c.Busy = health.Occupant(card.GPU, card.Sample, card.IsIntegrated)
	}
	return c
}

// LinkOf returns the device.Link of a route.
func LinkOf[Link ~string](route api.Route) Link {
	switch {
	case suite.IsNVLink(route):
		return "nvlink"
	case route == api.RoutePIX, route == api.RoutePXB:
		return "pcie_switch"
	case route == api.RoutePHB, route == api.RouteNode:
		return "numa_node"
	}
	return ""
}

// AwaitTests waits for a moment, or until a self-test on one of the GPUs has ended. It returns the leases as they are then.
func AwaitTests(ctx context.Context, claim *lease.Claim, leases lease.State, gpus []api.UUID) lease.State {
	since := time.Now()
	claim.Await(ctx, leases, gpus, func() bool { return time.Since(since) > time.Second })
	leases, _ = claim.State() // the caller has read them before, and knows if they cannot be
	return leases
}

// Selection describes the GPUs that were chosen, with a note on each that its sample shows to be at work.
func Selection(gpus []api.GPU, samples []api.Sample, notes []string) api.Selection {
	s := api.Selection{Notes: slices.Clone(notes)}
	var uuids []string
	for _, g := range gpus {
		s.GPUs = append(s.GPUs, g.Identity)
		uuids = append(uuids, string(g.UUID))
		if i := slices.IndexFunc(samples, func(s api.Sample) bool { return s.UUID == g.UUID && health.IsActive(s) }); i >= 0 {
			s.Notes = append(s.Notes, fmt.Sprintf(
				"gpu %d was chosen though it is at %d%% utilization, with no job to be seen. One may have just ended, or be hidden from here.",
				g.Index, samples[i].UtilizationPercent.Value))
		}
	}
	s.VisibleDevices = strings.Join(uuids, ",")
	return s
}
