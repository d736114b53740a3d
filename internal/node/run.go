// Package node works on all of a machine's GPUs at once: it chooses among them, leases
// them, gives each a child under one deadline, and joins the results.
package node

import (
	"context"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/workload/bench"
	"github.com/gpud/gpud/internal/workload/burn"
	"github.com/gpud/gpud/internal/workload/checks"
)

// Options is what every command that runs on GPUs takes.
type Options struct {
	Kind api.RunKind
	// Source gives the findings that stand, and records the result.
	Source status.Source
	// GPUs holds the names given to --gpu.
	GPUs []string
	Plan checks.Plan
	Burn burn.Options
	// Share lets a self-test run its quick level on a busy GPU.
	Share bool
	// ExpectGPUs is the fewest cards that the node should have.
	ExpectGPUs int
	Baseline   Baseline
	// Scheduled marks a self-test that nobody asked for. It waits for no GPU, leaves
	// those in exclusive mode alone, and stops as soon as anyone wants one that it has.
	Scheduled bool
	// ForOrdinaryUser keeps a test that root runs for someone else from overruling leases.
	ForOrdinaryUser bool
	// These, if set, get each check, each sample of a burn and each row of a bench, one at a time.
	OnCheck  func(api.Identity, api.Check)
	OnSample func(api.Identity, api.BurnSample)
	OnRow    func(api.Identity, bench.Row)
	// Failed, if set, is told at once of a wrong result in a burn, which goes on with the other GPUs.
	Failed func(api.GPUReport)

	// within names the leases to work under, if not those that the process inherited.
	within []string
	// judged, if set, gets the run's own outcome, before the standing findings are added.
	judged func(api.Outcome)
}

// A run gives each of the chosen GPUs a child.
type run struct {
	Options
	survey
	leaseState
	report api.Report
	query  *status.Query
	bus    *os.File
	// readProblem is why there is no survey.
	readProblem *api.Problem

	// mutex guards the rest, and the calls of the callbacks in Options.
	mutex sync.Mutex
	xids  []api.Event
	// recorded holds the GPUs whose results did not wait for the end.
	recorded []api.UUID
}

// Run works on the chosen GPUs at once. If ctx ends sooner, it reports on what ran. It
// returns an error only for wrong usage: all else is in the report.
func Run(ctx context.Context, options Options) (api.Report, error) {
	ctx, releaseDriver := context.WithCancel(ctx)
	defer releaseDriver()
	r := &run{Options: options, report: options.Plan.NewReport()}
	r.report.Kind = options.Kind
	r.query = options.Source.BeginRun(ctx)
	targets, err := r.choose(ctx)
	switch {
	case errcode.Of(err) == api.ReasonUsage:
		return api.Report{}, err
	case err != nil:
		r.report.Node = health.Worst(r.report.Node, errcode.Outcome(nvml.Explain(err)))
		return r.end(ctx), nil
	}

	r.runOnAll(ctx, targets)
	return r.end(ctx), nil
}

// SelftestTimeout is how long a self-test may take unless its caller says otherwise.
func SelftestTimeout(level api.Level) time.Duration {
	if level == api.Deep {
		return 5 * time.Minute
	}
	return time.Minute
}

var roles = map[api.RunKind]worker.Role{api.RunSelftest: worker.Selftest, api.RunBurn: worker.Burn, api.RunBench: worker.Bench}

func (r *run) runOnAll(ctx context.Context, targets []sensor.Card) {
	ctx, targets = r.lease(ctx, targets)
	if fd, err := unix.MemfdCreate("bus", unix.MFD_CLOEXEC); err == nil {
		r.bus = os.NewFile(uintptr(fd), "bus")
		defer func() { _ = r.bus.Close() }()
	}
	request := worker.Request{Role: roles[r.Kind], Plan: r.Plan, Burn: r.Burn}
	r.report.GPUs = make([]api.GPUReport, len(targets))
	var children, recording sync.WaitGroup
	allEnded := make(chan struct{})
	for _, places := range byMemory(targets) {
		children.Go(func() {
			for _, i := range places {
				r.report.GPUs[i] = r.runOn(ctx, targets[i], request)
				if len(targets) > 1 {
					recording.Go(func() { r.recordFailureEarly(ctx, r.report.GPUs[i], allEnded) })
				}
			}
		})
	}
	children.Wait()
	close(allEnded)
	recording.Wait()
	r.excuseIfAllHung()
	r.report.Notes = r.Notes
	r.report.Leases = r.obstacles
	switch {
	case r.Kind == api.RunSelftest:
		r.checkPeers(ctx)
		compare.SiblingDigests(r.report.GPUs)
	case r.Kind == api.RunBench && len(r.Plan.Only) == 0 && len(targets) > 1:
		r.Plan = bench.SheetPlan(r.Plan.Seed)
		r.checkPeers(ctx)
	}
}

// byMemory groups the cards that must take turns: MIG compute instances share the
// memory of their GPU instance.
func byMemory(cards []sensor.Card) map[[2]int][]int {
	groups := map[[2]int][]int{}
	for i, card := range cards {
		key := [2]int{-1, i}
		if card.MIGInstance != nil {
			key = [2]int{card.Index, card.MIGInstance.GPUInstanceID}
		}
		groups[key] = append(groups[key], i)
	}
	return groups
}

func (r *run) choose(ctx context.Context) ([]sensor.Card, error) {
	r.Survey, r.readProblem = sensor.ReadAndHold(ctx)
	r.expect()
	if r.readProblem != nil {
		return nil, r.readProblem
	}
	targets, err := r.targets(r.GPUs)
	if err != nil {
		return nil, err
	}
	return targets, r.checkBaseline(targets)
}

// expect applies --expect-gpus. As the node's own outcome, it counts whichever GPUs are chosen.
func (r *run) expect() {
	if r.ExpectGPUs == 0 {
		return
	}
	snapshot := health.Snapshot{Time: time.Now(), Problem: r.readProblem, ExpectGPUs: r.ExpectGPUs, Uptime: host.Uptime()}
	if r.readProblem == nil {
		snapshot.GPUs = sensor.GPUsOf(r.Cards)
	}
	f, isTooFew := health.TooFew(snapshot)
	if !isTooFew {
		return
	}
	if r.readProblem != nil {
		f.Evidence = append(f.Evidence, r.readProblem.Message)
	}
	r.report.Findings = append(r.report.Findings, f)
	r.report.Node = health.OutcomeOf(f)
}
