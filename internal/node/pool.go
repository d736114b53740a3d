package node

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker"
)

// Requirements is what "gpud run" and "gpud select" ask for.
type Requirements struct {
	device.Needs
	// GPUs holds the names given to --gpu. Without a Count, all of them are wanted.
	GPUs []string
	// Source gives the findings that stand, and records any self-test.
	Source status.Source
}

// A pool is the GPUs that the caller has, and that the requirements are met from.
type pool struct {
	survey
	needs device.Needs
	// members is in the caller's order, which is also the order of preference.
	members []sensor.Card
	links   map[api.UUID]map[api.UUID]device.Link
	// devices is read only for a need that NVML cannot answer.
	devices []nvml.CUDADevice
	// failed holds the cards that did not pass the self-test that was asked for.
	failed map[api.UUID]*api.Problem
	// objections says why the findings keep a card from a job.
	objections map[api.UUID]*api.Problem
	// isNodeAtFault is set if one objection holds for every GPU.
	isNodeAtFault bool
	source        status.Source
}

// ErrNodeAtFault is joined to a [*device.NoFitError] that no smaller request would avoid.
var ErrNodeAtFault = errors.New("the fault is the node's")

// readStatus ends a query with the latest readings of all the cards, since the node's findings may rest on any of them.
func (p *pool) readStatus(ctx context.Context, query *status.Query) {
	cards := slices.Clone(p.Cards)
	for _, member := range p.members {
		if i := slices.IndexFunc(cards, func(c sensor.Card) bool { return identity.SameDevice(c.Identity, member.Identity) }); i >= 0 {
			cards[i] = member
		}
	}
	st := query.With(ctx, sensor.ReadingsOf(cards))
	for _, gap := range st.Gaps() {
		if !slices.Contains(p.Notes, gap) {
			p.Notes = append(p.Notes, gap)
		}
	}
	h := st.ForJobs()
	p.isNodeAtFault = health.NodeObjection(h.Node) != nil
	p.objections = map[api.UUID]*api.Problem{}
	for _, card := range p.members {
		p.objections[card.UUID] = health.Objection(h, card.Identity)
		if p.needs.Count > 1 {
			p.objections[card.UUID] = cmp.Or(p.objections[card.UUID], health.PeerObjection(h.Findings, card.Identity))
		}
	}
}

func (p *pool) hasObjection() bool {
	return slices.ContainsFunc(p.members, func(c sensor.Card) bool { return p.objections[c.UUID] != nil })
}

func newPool(ctx context.Context, requirements Requirements) (*pool, error) {
	p := &pool{needs: requirements.Needs, source: requirements.Source, failed: map[api.UUID]*api.Problem{}}
	query := p.source.Begin(ctx)
	read, problem := sensor.ReadAround(ctx, sync.OnceValue(query.HungCards))
	if problem != nil {
		return nil, problem
	}
	s := survey{read}
	members, err := s.targets(requirements.GPUs)
	if err != nil {
		return nil, err
	}
	// A card in MIG mode is refused once, not once for each instance.
	members = slices.CompactFunc(members, func(a, b sensor.Card) bool { return a.Index == b.Index })
	order := s.callersOrder(requirements.GPUs)
	slices.SortStableFunc(members, func(a, b sensor.Card) int { return slices.Index(order, a.Index) - slices.Index(order, b.Index) })

	p.survey = s
	p.members = members
	if p.needs.Count == 0 && len(requirements.GPUs) > 0 {
		p.needs.Count = len(members)
	}
	// A call about two cards does not say which of them is lost or hung. A new reading does.
	if p.needs.Count > 1 && p.needs.Count < len(members) && !p.readLinks(ctx) {
		p.members, problem = sensor.Refresh(ctx, p.Cards, p.members)
		if problem != nil {
			return nil, problem
		}
	}
	// CUDA is asked by UUID, since it hides the whole cards if it sees a MIG instance.
	if gpus := p.usable(); gpus != nil && slices.Contains(requirements.Features, device.FeatureCooperativeLaunch) {
		var failure *worker.Failure
		p.devices, failure = sensor.CUDADevices(ctx, gpus...)
		if failure != nil {
			p.Notes = append(p.Notes, "CUDA could not be asked about every GPU: "+failure.Message)
		}
	}
	p.readStatus(ctx, query)
	return p, nil
}

// callersOrder lists indices as --gpu, or else CUDA_VISIBLE_DEVICES, gives them. Both have been checked.
func (s survey) callersOrder(names []string) (indices []int) {
	for _, name := range names {
		cards, _ := identity.Named(sensor.GPUsOf(s.Cards), []string{name})
		for _, c := range cards {
			indices = append(indices, c.Index)
		}
	}
	value := os.Getenv("CUDA_VISIBLE_DEVICES")
	ordered, _ := s.inCUDAOrder(value)
	visible, _ := device.Visible(value, ordered)
	for _, g := range visible {
		indices = append(indices, g.Index)
	}
	return indices
}

// usable lists the members that are whole cards, and that something could run on.
func (p *pool) usable() (gpus []api.Identity) {
	for _, card := range p.members {
		if sensor.Unusable(card) == nil && card.ParentUUID == "" {
			gpus = append(gpus, card.Identity)
		}
	}
	return gpus
}

func (p *pool) readLinks(ctx context.Context) (ok bool) {
	ctx, cancel := awake.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	gpus := p.usable()
	paths, failure := sensor.ReadPaths(ctx, gpus, worker.Brief)
	p.links = map[api.UUID]map[api.UUID]device.Link{}
	for _, gpu := range gpus {
		p.links[gpu.UUID] = map[api.UUID]device.Link{}
	}
	for ends, path := range paths {
		p.links[ends[0]][ends[1]] = linkOf(path.Route)
	}
	if failure != nil {
		p.Notes = append(p.Notes, "The links between the GPUs could not be read ("+string(failure.Code)+"), so the choice may not be the best connected.")
	}
	return failure == nil
}

func linkOf(route api.Route) device.Link {
	switch {
	case suite.IsNVLink(route):
		return device.NVLink
	case route == api.RoutePIX, route == api.RoutePXB:
		return device.PCIeSwitch
	case route == api.RoutePHB, route == api.RouteNode:
		return device.NUMANode
	}
	return ""
}

// An assumption says which of the things that keep a GPU busy a choice takes to have ended.
type assumption int

const (
	asIs           assumption = iota
	afterTests                // self-tests, with their processes
	afterTurns                // those, and the waiters ahead
	afterProcesses            // no lease, but all that the driver showed at the last reading
)

func (p *pool) choose(leases lease.State, o assumption) ([]api.GPU, error) {
	candidates := make([]device.Candidate, len(p.members))
	for i, card := range p.members {
		candidates[i] = p.candidate(card, leases, o)
	}
	gpus, err := device.Choose(p.needs, candidates)
	if err != nil && p.isNodeAtFault {
		return nil, errors.Join(err, ErrNodeAtFault)
	}
	return gpus, err
}

func (p *pool) wouldFit(leases lease.State, o assumption) bool {
	_, err := p.choose(leases, o)
	return err == nil
}

func (p *pool) candidate(card sensor.Card, leases lease.State, o assumption) device.Candidate {
	c := device.Candidate{
		GPU: card.GPU, FreeBytes: card.Sample.MemoryFreeBytes, UsedBytes: card.Sample.MemoryUsedBytes,
		LastResort: nvml.DrawsGraphics(card.Sample), Links: p.links[card.UUID],
	}
	c.Problem = cmp.Or(card.Problem, p.failed[card.UUID], p.objections[card.UUID])
	if c.Problem == nil && leases.Outer != nil && !slices.Contains(leases.Outer, card.UUID) {
		c.Problem = &api.Problem{Code: api.ReasonDenied, Message: "it is not among the GPUs of the enclosing 'gpud run'"}
	}
	if c.Problem != nil {
		return c
	}
	if slices.Contains(p.needs.Features, device.FeatureCooperativeLaunch) {
		nvml.AddCUDA(&c.GPU, p.devices, api.Failed)
	}

	idle := o == afterProcesses
	for _, e := range leases.Obstacles[card.UUID] {
		if ended := e.Brief() && o == afterTests || (e.Brief() || e.Waiting) && o == afterTurns; !ended {
			c.Busy = "leased"
			if o == asIs {
				c.Busy = describe(e.Lease())
			}
			return c
		}
		idle = true // the process that the driver showed may have been a test's
	}
	if idle {
		c.FreeBytes.Value += c.UsedBytes.Value
		c.UsedBytes.Value = 0
	} else {
		c.Busy = p.Occupant(card)
	}
	return c
}

// refresh reads the members, and the findings, again.
func (p *pool) refresh(ctx context.Context) error {
	query := p.source.Begin(ctx)
	members, problem := sensor.Refresh(ctx, p.Cards, p.members)
	if problem != nil {
		return problem
	}
	p.members = members
	p.readStatus(ctx, query)
	return nil
}

func (p *pool) selection(gpus []api.GPU) api.Selection {
	s := api.Selection{Notes: p.Notes}
	var uuids []string
	for _, g := range gpus {
		s.GPUs = append(s.GPUs, g.Identity)
		uuids = append(uuids, string(g.UUID))
	}
	s.VisibleDevices = strings.Join(uuids, ",")
	return s
}
