package checks

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/subject"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// A preparation draws a check's inputs and computes the host's answers, which needs no GPU.
type preparation func(rng *rand.Rand) trial

// A trial is the rest of a check. Its error is for a call that failed, not for a wrong result.
type trial func(*run) (api.Check, error)

// run is one self-test of one GPU.
type run struct {
	*subject.Subject
	plan   Plan
	report *api.GPUReport
	hooks  harness.Hooks
	// shared is set if other work is using the GPU.
	shared bool
	// repeating is set while a deep run tries further seeds.
	repeating bool
}

// Options says how to run a plan on one GPU.
type Options struct {
	// Shared says that other work is using the GPU.
	Shared bool
	// Progress, if set, is called as each check ends.
	Progress func(api.Check)
}

// Run runs the plan's checks on one GPU, in this process. The report has no verdict yet.
func Run(ctx context.Context, uuid api.UUID, plan Plan, options Options) api.GPUReport {
	runChecks := Prepare(ctx, plan, options)
	return subject.Test(ctx, uuid, func(s *subject.Subject, report *api.GPUReport) error {
		report.Level = plan.Level
		report.NotCovered = append(report.NotCovered, plan.omissions()...)
		report.NotCovered = append(report.NotCovered, fixedFunctionUnits(s.GPU.Arch))
		return runChecks(s, report)
	})
}

// Prepare starts on the host's part of the plan's checks, and returns what runs them on a GPU.
func Prepare(ctx context.Context, plan Plan, options Options) func(*subject.Subject, *api.GPUReport) error {
	// The driver takes far longer to start than the host to compute its answers.
	trials := map[string]func() trial{}
	for _, c := range All {
		if plan.includes(c) && c.prepare != nil {
			trials[c.Name] = sync.OnceValue(func() trial { return c.prepare(harness.Random(plan.Seed, c.Name)) })
			go trials[c.Name]()
		}
	}

	if len(plan.Only) == 0 {
		go kernels.ReadImages()
	}

	return func(s *subject.Subject, report *api.GPUReport) error {
		r := &run{Subject: s, plan: plan, report: report, hooks: harness.HooksOf(ctx), shared: options.Shared}
		report.SpeedsJudged = s.HasItsOwnSpeed() && !options.Shared
		for _, c := range All {
			if trials[c.Name] == nil {
				continue
			}
			result, err := r.check(c, trials[c.Name]())
			report.Checks = append(report.Checks, result)
			if options.Progress != nil {
				options.Progress(result)
			}
			// After most errors the context is of no more use.
			if err != nil && nvml.Explain(err).Code != api.ReasonNoMemory {
				return err
			}
		}
		return nil
	}
}

func (r *run) check(c Check, t trial) (result api.Check, err error) {
	name := c.Name
	started := time.Now()
	r.VerifiedOperations = 0
	if name == r.plan.InjectInto {
		r.Inject(harness.Random(r.plan.Seed, "injection"), r.plan.InjectSM)
	}
	if err = r.Begin(name); err == nil {
		result, err = r.try(t)
	}
	if err == nil && r.plan.Level == api.Deep {
		err = r.repeat(c, &result)
	}
	if err != nil {
		if failure := r.EarlyFailure(); failure != nil && result.Status != api.Fail {
			result = *failure
		}
		problem := nvml.Explain(err)
		suite.Flag(&result, problem.Code, problem.Message)
	}
	if r.InjectionPending() {
		r.CancelInjection()
		suite.Flag(&result, api.ReasonNotInjected, "there was no result to flip a bit in. Name a check that applies, and an SM that --json lists under 'sms'")
	}
	if suite.IsCorrect(result.Status) {
		measure(&result, suite.VerifiedOperations, r.VerifiedOperations)
	}
	result.Name = name
	result.DurationSeconds = time.Since(started).Seconds()
	return result, err
}

// try runs a trial, and once more if it fails. The failure stands either way.
func (r *run) try(t trial) (api.Check, error) {
	result, err := t(r)
	if err != nil || result.Status != api.Fail {
		return result, err
	}
	r.FailEarly(result)
	again, err := t(r)
	if err == nil && again.Status != api.Fail {
		result.Intermittent = true
		result.Detail += " (intermittent: a second try was right)"
	}
	return result, err
}

// repeat tries an arithmetic check on fresh seeds, and so on fresh shapes, while time allows.
func (r *run) repeat(c Check, result *api.Check) error {
	const mostSeeds = 200
	if !c.OnSMs || result.Status != api.Pass && result.Status != api.Warn {
		return nil
	}
	r.repeating = true
	defer func() { r.repeating = false }()
	seeds := 1
	for deadline := r.deadline(700 * time.Millisecond); seeds < 2 || seeds < mostSeeds && time.Now().Before(deadline); seeds++ {
		next, err := r.try(c.prepare(harness.Random(r.plan.Seed, fmt.Sprint(c.Name, seeds))))
		if err != nil {
			return err
		}
		if next.Status == api.Fail || next.Status == api.Error {
			*result = next
			return nil
		}
	}
	result.Detail += fmt.Sprintf("; %d seeds", seeds)
	measure(result, "seeds", seeds)
	return nil
}

// scaled returns a budget of time, which cards with few SMs get less of.
func (r *run) scaled(budget time.Duration) time.Duration {
	const largeCard = 64
	return budget * time.Duration(min(r.GPU.SMs, largeCard)) / largeCard
}

func (r *run) deadline(budget time.Duration) time.Time {
	return time.Now().Add(r.scaled(budget))
}

// measuresSpeed reports whether this trial should time what it does.
func (r *run) measuresSpeed() bool {
	return r.plan.Level != api.Quick && !r.repeating
}

func (r *run) notCovered(format string, args ...any) {
	if what := fmt.Sprintf(format, args...); !slices.Contains(r.report.NotCovered, what) {
		r.report.NotCovered = append(r.report.NotCovered, what)
	}
}

func measure[T int | float64](c *api.Check, key string, value T) {
	if c.Measurements == nil {
		c.Measurements = map[string]float64{}
	}
	c.Measurements[key] = float64(value)
}

// twice is the trial of a check that is no more than its jobs.
func twice(jobs []harness.Job, what string) trial {
	return func(r *run) (api.Check, error) {
		result := suite.Passed("%s", what)
		findings, err := r.Twice(jobs)
		findings.Report(&result)
		return result, err
	}
}
