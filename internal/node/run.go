// Package node works on all of a machine's GPUs at once: it chooses among them, leases
// them, gives each a child under one deadline, and joins the results.
package node

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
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
	// judged, if set, gets the run's own outcome, before the standing findings are counted in.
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

// recordFailureEarly keeps a failure from being lost with a process that is killed while it waits for another GPU.
// The GPUs of a test or a bench mostly end together, and their report is then recorded whole.
func (r *run) recordFailureEarly(ctx context.Context, g api.GPUReport, allEnded <-chan struct{}) {
	if r.Kind != api.RunBurn {
		select {
		case <-allEnded:
			return
		case <-time.After(limits.Of(ctx).Stall):
		}
	}
	r.recordFailure(ctx, g)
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

func (r *run) runOn(ctx context.Context, card sensor.Card, request worker.Request) api.GPUReport {
	report := suite.NewGPUReport(card.GPU)
	request.GPUs = []api.Identity{card.Identity}
	problem := sensor.Unusable(card)
	if problem == nil {
		problem = r.admit(card, &request)
		if problem != nil {
			report.Processes = health.ComputeProcesses(card.Sample)
		}
	}
	if problem != nil {
		report.Outcome = errcode.Outcome(problem)
		report.NotCovered = []string{"everything"}
		return report
	}

	var failing *api.Check
	failure := worker.Run(ctx, worker.Task{
		Request: request, Env: worker.OnlyGPUs(request.GPUs), Bus: r.bus,
		Receive: func(m worker.Message) {
			switch {
			case m.Report != nil:
				m.Report.Identity = report.Identity
				m.Report.Unavailable = report.Unavailable
				report = *m.Report
				failing = nil
				return
			case m.Xids != nil:
				r.addXids(m.Xids)
				return
			case m.Failing != nil:
				failing = m.Failing
				return
			case m.Check != nil:
				report.Checks = append(report.Checks, *m.Check)
				failing = nil
			}
			r.progress(card.Identity, m)
		},
	})
	if failing != nil {
		report.Checks = append(report.Checks, *failing)
	}
	if failure != nil {
		if failure.Code == api.ReasonInterrupted && errors.Is(context.Cause(ctx), lease.ErrWanted) {
			failure.Message = "the scheduled test gave way to someone who wanted the GPU."
		}
		report.Outcome = errcode.Outcome(failure.Problem)
		report.NotCovered = append(report.NotCovered, "all that was to follow "+failure.Step.Name)
	}
	if links := card.Sample.NVLinks; links.Valid || card.Sample.Unavailable["nvlinks"] == api.Unsupported {
		report.Load.NVLinks = api.Some(len(nvml.ActiveLinks(links.Value)))
	}
	// In the default mode no job could be the cause, and a scheduled test would be put off for ever.
	if r.Scheduled && report.Reason == api.ReasonBusy && card.ComputeMode == api.Some(api.ComputeDefault) {
		report.Reason = api.ReasonDriverError
	}
	if !card.Sample.Processes.Valid && !card.Sample.MemoryUsedBytes.Valid {
		report.NotCovered = append(report.NotCovered, "whether the GPU was in use, which the driver does not say")
	}
	if report.Reason == api.ReasonNothingTested {
		report.Outcome = api.Outcome{} // the peer check may yet pass
	}
	return report
}

func (r *run) addXids(xids []api.Event) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.xids = append(r.xids, xids...)
}

func (r *run) progress(gpu api.Identity, m worker.Message) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case m.Check != nil && r.OnCheck != nil:
		r.OnCheck(gpu, *m.Check)
	case m.Sample != nil && r.OnSample != nil:
		r.OnSample(gpu, *m.Sample)
	case m.Row != nil && r.OnRow != nil:
		r.OnRow(gpu, *m.Row)
	}
}

// admit refuses a busy GPU, or with Share cuts the request down to the quick level.
func (r *run) admit(card sensor.Card, request *worker.Request) *api.Problem {
	occupant := r.occupant(card)
	switch {
	case r.Scheduled && card.ComputeMode.Value == api.ComputeExclusiveProcess:
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: in exclusive mode, a test would make a starting job fail. Run 'gpud selftest' between jobs."}
	case occupant == "" && sensor.IsKeptForMPS(card):
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: in exclusive mode, the MPS server has its only context. Stop the server to test it."}
	case occupant == "":
		return nil
	case r.Scheduled, r.underTest[card.UUID]:
	case card.ComputeMode.Value == api.ComputeExclusiveProcess:
		occupant += ", in exclusive mode"
	case r.Share:
		if quick, ok := request.Plan.AtQuickLevel(); ok {
			request.Plan = quick
			request.Shared = true
			return nil
		}
	case slices.ContainsFunc(card.Sample.Processes.Value, func(p api.Process) bool { return p.Gone }):
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: " + occupant + ". Waiting may not free it; see 'gpud status'."}
	case r.Kind == api.RunSelftest:
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: " + occupant + ". Wait, or use 'gpud selftest --share' to run the quick level beside it."}
	}
	return &api.Problem{Code: api.ReasonBusy, Message: "not tested: " + occupant + ". Wait until it is free."}
}
