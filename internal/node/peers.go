package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/internal/workload/peer"
)

// checkPeers runs the checks that need several GPUs, among the whole cards that are free and have shown no fault so far.
func (r *run) checkPeers(ctx context.Context) {
	var members []*api.GPUReport
	for i := range r.report.GPUs {
		g := &r.report.GPUs[i]
		switch {
		case g.ParentUUID != "":
			r.skipPeers(g, "MIG instances have no peers")
		case g.Verdict.WorseThan(api.Degraded) && g.Verdict != "", r.isShared(g.UUID):
		default:
			members = append(members, g)
		}
	}
	switch {
	case len(members) == 1:
		r.skipPeers(members[0], "there is no second GPU free to copy to")
	case len(members) > 1 && r.Plan.AmongGPUs() != nil:
		r.testAmong(ctx, members)
	}
	r.notePeersLeftOut()
}

// skipPeers says why those checks did not run, if they were asked for by name or by the deep level.
// The standard level holds them only where there are several GPUs.
func (r *run) skipPeers(g *api.GPUReport, why string) {
	for _, name := range r.Plan.AmongGPUs() {
		c := suite.Skipped(why)
		c.Name = name
		if r.Plan.InjectInto == name {
			suite.Flag(&c, api.ReasonNotInjected, why+", and so no copy to flip a bit in")
		}
		if r.Plan.Level == api.Deep || len(r.Plan.Only) > 0 || r.Plan.InjectInto == name {
			g.Checks = append(g.Checks, c)
		}
	}
}

// notePeersLeftOut says so on each tested card that has a peer, and copied to none.
func (r *run) notePeersLeftOut() {
	hasCopied := func(c api.Check) bool { return c.Name == checks.Peer && c.Status != api.Skip }
	for i := range r.report.GPUs {
		if g := &r.report.GPUs[i]; r.Physical() > 1 && g.ParentUUID == "" && len(g.Checks) > 0 && !slices.ContainsFunc(g.Checks, hasCopied) {
			g.NotCovered = append(g.NotCovered, checks.PeerLinks)
		}
	}
}

func (r *run) isShared(uuid api.UUID) bool {
	return slices.ContainsFunc(r.Cards, func(c sensor.Card) bool { return c.UUID == uuid && r.occupant(c) != "" })
}

func (r *run) testAmong(ctx context.Context, members []*api.GPUReport) {
	request := worker.Request{Role: worker.Peer, Plan: r.Plan}
	var cards []peer.Card
	for _, g := range members {
		request.GPUs = append(request.GPUs, g.Identity)
		cards = append(cards, r.peerCard(g.Identity))
	}
	results := peer.NewResults()
	paths, failure := sensor.ReadPaths(ctx, request.GPUs, worker.Full)
	if failure == nil {
		request.Peer.Links = linksAmong(members, paths)
		results, failure = runPeers(ctx, request)
	}

	judge := peer.NewJudge(results, cards, request.Peer.Links)
	names := r.Plan.AmongGPUs()
	for _, g := range members {
		g.Peers = judge.Peers(g.Index)
		if slices.ContainsFunc(g.Peers, func(p api.PeerCopy) bool { return p.Route == "" || p.Route == suite.UncountedNVLinks }) {
			g.NotCovered = append(g.NotCovered, "the limits of some routes between GPUs, which the driver does not give")
		}
		for i, name := range names {
			c := judge.Check(name, g.Index)
			if failure != nil && (!results.HasEnded(name) || i == len(names)-1) {
				flagEarlyEnd(&c, failure)
			}
			g.Checks = append(g.Checks, c)
			r.progress(g.Identity, worker.Message{Check: &c})
		}
	}
}

// flagEarlyEnd blames no GPU, since one process worked on them all.
func flagEarlyEnd(c *api.Check, failure *worker.Failure) {
	if errcode.Outcome(failure.Problem).Verdict != api.Unhealthy {
		suite.Flag(c, failure.Code, failure.Message)
		return
	}
	suite.Flag(c, api.ReasonDriverError, fmt.Sprintf(
		"the copies ended early, with %s during %s. Test each GPU alone, then the sound ones together", failure.Code, failure.Step.Name))
}

// runPeers runs the test. If direct access over PCIe fails, a second child tries through the host.
func runPeers(ctx context.Context, request worker.Request) (*peer.Results, *worker.Failure) {
	try := func() (*peer.Results, *worker.Failure) {
		results := peer.NewResults()
		return results, worker.Run(ctx, worker.Task{
			Request: request, Env: worker.OnlyGPUs(request.GPUs), Receive: func(m worker.Message) { results.Add(*m.Peer) },
		})
	}
	results, failure := try()
	hung := failure != nil && failure.Code == api.ReasonGPUHung
	if !results.SuspectsDirectAccess(hung) {
		return results, failure
	}
	request.Peer.Staged = true
	request.Plan.InjectInto = ""
	staged, stagedFailure := try()
	if stagedFailure != nil {
		return results, failure
	}
	return results.After(staged, hung), nil
}

func (r *run) peerCard(id api.Identity) peer.Card {
	i := slices.IndexFunc(r.Cards, func(c sensor.Card) bool { return c.Index == id.Index })
	links := r.Cards[i].Sample.NVLinks.Value
	active := len(nvml.ActiveLinks(links))
	return peer.Card{Index: id.Index, Model: id.Name.Value, ActiveLinks: active, DownLinks: len(links) - active}
}

func linksAmong(members []*api.GPUReport, paths sensor.Paths) (links []peer.Link) {
	for _, from := range members {
		for _, to := range members {
			if from == to {
				continue
			}
			path := paths.Between(from.UUID, to.UUID)
			link := peer.Link{
				Pair:  peer.Pair{From: from.Index, To: to.Index},
				Route: path.Route, Switched: path.Switched, Limit: path.Limit, Timed: from.SpeedsJudged && to.SpeedsJudged,
			}
			// The pcie check knows of narrower hops above a card, which a copy within one switch does not pass.
			if !suite.IsNVLink(link.Route) && link.Route != api.RoutePIX {
				link.Limit = limitedByHostLink(limitedByHostLink(link.Limit, from), to)
			}
			links = append(links, link)
		}
	}
	return links
}

func limitedByHostLink(limit float64, g *api.GPUReport) float64 {
	for _, c := range g.Checks {
		if rate := c.Measurements[suite.LinkRate]; rate > 0 {
			limit = min(limit, rate)
		}
	}
	return limit
}
