package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/lease/candidate"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker"
)

// Requirements is what "gpud run" and "gpud select" ask for.
type Requirements struct {
	device.Needs
	// GPUs holds the names given to --gpu. Without a Count, all of them are wanted.
	GPUs []string
	// Source gives the findings that stand, and records any self-test.
	Source status.Source
	// Caller is set if the choice is for another process.
	Caller *Caller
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
		p.objections[card.UUID] = candidate.Objection(h, card.Identity, p.needs.Count)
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
	s := survey{read, requirements.Caller}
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
		members, problem = sensor.Refresh(ctx, p.Cards, p.members)
		if problem != nil {
			return nil, problem
		}
		p.members = s.caller.sees(members)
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
	value, _ := s.caller.lookupEnv("CUDA_VISIBLE_DEVICES")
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
		p.links[ends[0]][ends[1]] = candidate.LinkOf[device.Link](path.Route)
	}
	if failure != nil {
		p.Notes = append(p.Notes, "The links between the GPUs could not be read ("+string(failure.Code)+"), so the choice may not be the best connected.")
	}
	return failure == nil
}

func (p *pool) choose(leases lease.State, assumed candidate.Assumption) ([]api.GPU, error) {
	candidates := make([]device.Candidate, len(p.members))
	for i, card := range p.members {
		candidates[i] = p.candidateOf(card, leases, assumed)
	}
	gpus, err := device.Choose(p.needs, candidates)
	if err != nil && p.isNodeAtFault {
		return nil, errors.Join(err, ErrNodeAtFault)
	}
	return gpus, err
}

func (p *pool) wouldFit(leases lease.State, assumed candidate.Assumption) bool {
	_, err := p.choose(leases, assumed)
	return err == nil
}

func (p *pool) candidateOf(card sensor.Card, leases lease.State, assumed candidate.Assumption) device.Candidate {
	known := candidate.Card{GPU: card.GPU, Sample: card.Sample, Objection: cmp.Or(p.failed[card.UUID], p.objections[card.UUID]), IsIntegrated: p.IsIntegrated(card)}
	if slices.Contains(p.needs.Features, device.FeatureCooperativeLaunch) {
		nvml.AddCUDA(&known.GPU, p.devices, api.Failed)
	}
	return device.Candidate(candidate.Of(known, p.links[card.UUID], leases, assumed))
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
	return candidate.Selection(gpus, sensor.ReadingsOf(p.members).Samples, p.Notes)
}
