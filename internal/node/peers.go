package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/internal/workload/peer"
)

// checkPeers copies between the whole cards that are free and have shown no fault so far.
func (r *run) checkPeers(ctx context.Context) {
	var gpus []api.Identity
	var members []*api.GPUReport
	timed := map[int]bool{}
	for i := range r.report.GPUs {
		g := &r.report.GPUs[i]
		switch {
		case g.Verdict.WorseThan(api.Degraded) && g.Verdict != "":
			g.NotCovered = append(g.NotCovered, checks.PeerLinks)
		case g.ParentUUID != "":
			addPeerCheck(g, suite.Skipped("MIG instances have no peers"))
		case r.isShared(g.UUID):
		default:
			gpus = append(gpus, g.Identity)
			members = append(members, g)
			timed[g.Index] = g.SpeedsJudged
		}
	}
	if len(members) == 1 {
		c := suite.Skipped("there is no second GPU free to copy to")
		if r.Plan.InjectInto == checks.Peer {
			suite.Flag(&c, api.ReasonNotInjected, "there is no second GPU free, and so no copy to flip a bit in")
		}
		addPeerCheck(members[0], c)
	}
	if len(members) < 2 {
		return
	}

	var transfers []peer.Transfer
	started := time.Now()
	failure := worker.Run(ctx, worker.Task{
		Request: worker.Request{Role: worker.Peer, GPUs: gpus, Plan: r.Plan}, Env: worker.OnlyGPUs(gpus),
		Receive: func(m worker.Message) { transfers = append(transfers, *m.Transfer) },
	})
	for _, g := range members {
		c := peer.Judge(g.Index, transfers, func(gpu int) bool { return timed[gpu] })
		if failure != nil {
			// One process worked on all the GPUs, so its failure convicts none of them.
			if errcode.Outcome(failure.Problem).Verdict == api.Unhealthy {
				suite.Flag(&c, api.ReasonDriverError, fmt.Sprintf(
					"the copies ended early, with %s during %s. Test each GPU alone, then the sound ones together", failure.Code, failure.Step.Name))
			} else {
				suite.Flag(&c, failure.Code, failure.Message)
			}
		}
		c.DurationSeconds = time.Since(started).Seconds()
		addPeerCheck(g, c)
	}
}

// notePeersLeftOut says so on each tested card that has a peer.
func (r *run) notePeersLeftOut() {
	for i := range r.report.GPUs {
		if g := &r.report.GPUs[i]; r.Physical() > 1 && g.ParentUUID == "" && len(g.Checks) > 0 {
			g.NotCovered = append(g.NotCovered, checks.PeerLinks)
		}
	}
}

func addPeerCheck(g *api.GPUReport, c api.Check) {
	c.Name = checks.Peer
	g.Checks = append(g.Checks, c)
}

func (r *run) isShared(uuid api.UUID) bool {
	return slices.ContainsFunc(r.Cards, func(c sensor.Card) bool { return c.UUID == uuid && r.occupant(c) != "" })
}
