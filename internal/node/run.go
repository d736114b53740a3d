// Package node works on all of a machine's GPUs at once: it chooses among them, leases
// them, gives each a child under one deadline, and joins the results.
package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/workload/checks"
)

// Options is what every command that runs on GPUs takes.
type Options struct {
	// GPUs holds the names given to --gpu.
	GPUs []string
	Plan checks.Plan
	// Share lets a self-test run its quick level on a busy GPU.
	Share bool
	// ExpectGPUs is the fewest cards that the node should have.
	ExpectGPUs int
	// Scheduled marks a self-test that nobody asked for. It waits for no GPU, leaves
	// those in exclusive mode alone, and stops as soon as anyone wants one that it has.
	Scheduled bool
	// ForOrdinaryUser keeps a test that root runs for someone else from overruling leases.
	ForOrdinaryUser bool
	// Seen, if set, gets the readings of all the cards, before anything runs on one.
	Seen func(sensor.View)
	// Progress, if set, gets the children's checks, samples and rows, one at a time.
	Progress func(api.Identity, worker.Message)

	// within names the leases to work under, if not those that the process inherited.
	within []string
}

// A run gives each of the chosen GPUs a child.
type run struct {
	Options
	survey
	leaseState
	report api.Report
	bus    *os.File
	mutex  sync.Mutex
}

// runOnAll returns an error only for wrong usage. All else is in the report, which is yet to be finished.
func runOnAll(ctx context.Context, options Options, request worker.Request) (*run, error) {
	r := &run{Options: options, report: options.Plan.NewReport()}
	targets, err := r.choose(ctx)
	if err != nil {
		problem := nvml.Explain(err)
		if problem.Code == api.ReasonUsage {
			return nil, err
		}
		r.report.Outcome = suite.Worst(r.report.Outcome, errcode.Outcome(problem))
		return r, nil
	}

	ctx, targets = r.lease(ctx, request.Role, targets)
	if fd, err := unix.MemfdCreate("bus", unix.MFD_CLOEXEC); err == nil {
		r.bus = os.NewFile(uintptr(fd), "bus")
		defer func() { _ = r.bus.Close() }()
	}
	request.Plan = options.Plan
	r.report.GPUs = make([]api.GPUReport, len(targets))
	var children sync.WaitGroup
	for _, places := range byMemory(targets) {
		children.Go(func() {
			for _, i := range places {
				r.report.GPUs[i] = r.runOn(ctx, targets[i], request)
			}
		})
	}
	children.Wait()
	r.blameDriverIfAllHung()
	r.report.Notes = r.Notes
	return r, nil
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
	var problem *api.Problem
	if r.Survey, problem = sensor.Read(ctx); problem != nil {
		if problem.Code == api.ReasonNoGPU || problem.Code == api.ReasonNoDriver {
			r.expect(0, " "+strings.ToUpper(problem.Message[:1])+problem.Message[1:])
		}
		return nil, problem
	}
	if r.Seen != nil {
		r.Seen(sensor.ViewOf(r.Cards))
	}
	r.expect(r.Physical(), " Compare 'nvidia-smi -L' with 'lspci -d 10de:', and see 'dmesg'.")
	return r.targets(r.GPUs)
}

func (r *run) expect(found int, next string) {
	if found < r.ExpectGPUs {
		r.report.Outcome = errcode.Outcome(&api.Problem{
			Code: api.ReasonMissingGPUs, Message: fmt.Sprintf("found %s of the %d expected.%s", format.Count(found, "GPU"), r.ExpectGPUs, next),
		})
	}
}

func (r *run) runOn(ctx context.Context, card sensor.Card, request worker.Request) api.GPUReport {
	report := suite.NewGPUReport(card.GPU)
	request.GPUs = []api.Identity{card.Identity}
	problem := sensor.Unusable(card)
	if problem == nil {
		problem = r.admit(card, &request)
	}
	if problem != nil {
		report.Outcome, report.NotCovered = errcode.Outcome(problem), []string{"everything"}
		return report
	}

	var failing *api.Check
	failure := worker.Run(ctx, worker.Task{
		Request: request, Env: worker.OnlyGPUs(request.GPUs), Bus: r.bus,
		Receive: func(m worker.Message) {
			switch {
			case m.Report != nil:
				m.Report.Identity, m.Report.Unavailable = report.Identity, report.Unavailable
				report, failing = *m.Report, nil
				return
			case m.Failing != nil:
				failing = m.Failing
				return
			case m.Check != nil:
				report.Checks, failing = append(report.Checks, *m.Check), nil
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
	if !card.Sample.Processes.Valid && !card.Sample.MemoryUsedBytes.Valid {
		report.NotCovered = append(report.NotCovered, "whether the GPU was in use, which the driver does not say")
	}
	if report.Reason == api.ReasonNothingTested {
		report.Outcome = api.Outcome{} // the peer check may yet pass
	}
	return report
}

func (r *run) progress(gpu api.Identity, m worker.Message) {
	if r.Progress != nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.Progress(gpu, m)
	}
}

// admit refuses a busy GPU, or with Share cuts the request down to the quick level.
func (r *run) admit(card sensor.Card, request *worker.Request) *api.Problem {
	occupant := r.occupant(card)
	switch {
	case r.Scheduled && card.ComputeMode.Value == api.ComputeExclusiveProcess:
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: in exclusive mode, a test would make a starting job fail. Run 'gpud selftest' between jobs."}
	case occupant == "":
		return nil
	case r.Scheduled, r.underTest[card.UUID]:
	case card.ComputeMode.Value == api.ComputeExclusiveProcess:
		occupant += ", in exclusive mode"
	case r.Share:
		var ok bool
		if request.Plan, ok = request.Plan.AtQuickLevel(); ok {
			request.Shared = true
			return nil
		}
	case request.Role == worker.Selftest && !r.Share:
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: " + occupant + ". Wait, or use --share to run the quick level beside it."}
	}
	return &api.Problem{Code: api.ReasonBusy, Message: "not tested: " + occupant + ". Wait until it is free."}
}

// blameDriverIfAllHung keeps a hung driver from being taken for as many bad cards.
func (r *run) blameDriverIfAllHung() {
	hung := map[int]bool{}
	for _, g := range r.report.GPUs {
		if !errcode.IsHang(g.Reason) {
			return
		}
		hung[g.Index] = true
	}
	if len(hung) < r.Physical() {
		return
	}
	for i := range r.report.GPUs {
		if g := &r.report.GPUs[i]; g.Reason == api.ReasonGPUHung {
			g.Outcome = errcode.Outcome(errcode.DriverHung(g.Detail))
		}
	}
}
