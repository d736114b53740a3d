package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker/pause"
)

// StepLimit is how long one step may take before its GPU counts as hung.
const StepLimit = 20 * time.Second

const (
	stallAfter = 2 * time.Second
	// A child gets a moment to finish its kernels, since killing it among them can log an Xid.
	graceAtDeadline, graceAtInterrupt = 500 * time.Millisecond, 2 * time.Second
	// exitLimit bounds the wait for a child to let go of its GPU.
	exitLimit = 5 * time.Second
	// A monitor has no deadline, so even its patient steps need a limit.
	patientLimit = 2 * StepLimit
	pauseCheck   = 100 * time.Millisecond
)

// Task is a request with what it takes to supervise it.
type Task struct {
	Request
	// Env holds NAME=VALUE to set, or NAME alone to unset.
	Env []string
	// Bus is the file whose lock children take in turn to time copies to the host.
	Bus *os.File
	// Receive gets every message but the steps, in the goroutine that called Run.
	Receive func(Message)
	// Stalled, if set, hears of a step that is taking seconds, long before it is a hang.
	Stalled func(Step)
}

// Failure is why a child did not finish its task.
type Failure struct {
	*api.Problem
	// Step is the last that it announced.
	Step Step
}

// Run starts a child and follows it to its end. It returns nil if the task was done.
// Whatever the child does, Run returns soon after ctx ends: a child that cannot be
// killed is abandoned, and while it lives Run starts no other in its place.
func Run(ctx context.Context, task Task) *Failure {
	if ctx.Err() != nil {
		return &Failure{Problem: nvml.Explain(ctx.Err())}
	}
	if problem := abandoned.keepClear(ctx, &task.Request); problem != nil {
		return &Failure{Problem: problem, Step: Step{Name: "starting"}}
	}
	p, err := start(task)
	if err != nil {
		return &Failure{Problem: &api.Problem{
			Code: api.ReasonCrashed, Message: fmt.Sprintf("cannot start a child process (%v). Check that /proc is mounted, and the limits on processes and files.", err),
		}}
	}
	defer p.abandon()
	s := supervisor{task: task, process: p, step: Step{Name: "starting", Patient: true}}
	if problem := s.follow(ctx); problem != nil {
		abandoned.add(p, task.Request, s.step)
		return &Failure{problem, s.step}
	}
	return nil
}

type supervisor struct {
	task Task
	*process
	step Step
}

func (s *supervisor) follow(ctx context.Context) *api.Problem {
	stall, hang := time.NewTimer(stallAfter), time.NewTimer(StepLimit)
	defer stall.Stop()
	defer hang.Stop()
	var pauses <-chan time.Time
	if s.task.Role != Monitor { // the daemon looks out for a pause itself, and less often
		pauses = time.Tick(pauseCheck)
	}
	for since := time.Now(); ; {
		select {
		case m, open := <-s.messages:
			if !open {
				return s.crash()
			}
			if m.End != nil {
				s.letExit(ctx)
				return m.End.Problem
			}
			if s.handle(m); m.Xids != nil {
				continue // another thread sent them, so they do not show that the step has returned
			}
			since = time.Now()
			stall.Reset(s.step.Rest + stallAfter)
			hang.Reset(s.step.Rest + StepLimit)
		case <-stall.C:
			if s.task.Stalled != nil {
				s.task.Stalled(s.step)
			}
		case <-hang.C:
			if !s.step.Patient {
				return &api.Problem{Code: api.ReasonGPUHung, Message: fmt.Sprintf(
					"the GPU hung: %s took over %v. Drain it and reset it, or reboot; 'dmesg' may show an Xid.", s.step.Name, StepLimit)}
			}
			if s.task.Role == Monitor {
				silent := time.Since(since) - s.step.Rest
				if silent >= patientLimit {
					return s.stop(context.DeadlineExceeded, silent)
				}
				hang.Reset(patientLimit - silent)
			}
		case <-pauses:
			if problem := pause.Problem(); problem != nil {
				_ = s.stop(problem, 0) // even a burn that ends in good order was cut short
				return problem
			}
		case <-ctx.Done():
			return s.stop(ctx.Err(), time.Since(since))
		}
	}
}

func (s *supervisor) handle(m Message) {
	if m.Step != nil {
		s.step = *m.Step
	} else {
		s.task.Receive(m)
	}
}

// letExit waits until a child that has a context has given its GPU back, or
// whatever runs next would find the GPU busy.
func (s *supervisor) letExit(ctx context.Context) {
	if s.task.Role.onlyReads() {
		return
	}
	select {
	case <-s.exited:
	case <-ctx.Done():
	case <-time.After(exitLimit):
	}
}

// stop asks the child to end. Only a burn has anything more to say.
func (s *supervisor) stop(cause error, silent time.Duration) *api.Problem {
	s.askToStop()
	grace := graceAtInterrupt
	if errors.Is(cause, context.DeadlineExceeded) {
		grace = graceAtDeadline
	}
	if s.task.Role.onlyReads() {
		grace = 0
	}
	for limit, messages, over := time.After(grace), s.messages, false; !over; {
		select {
		case m, open := <-messages:
			switch {
			case !open:
				messages = nil
			case s.task.Role != Burn:
			case m.End != nil:
				s.letExit(context.Background())
				return m.End.Problem
			default:
				s.handle(m)
			}
		case <-s.exitedAfter(messages):
			over = true
		case <-limit:
			over = true
		}
	}

	switch {
	case !errors.Is(cause, context.DeadlineExceeded):
		return nvml.Explain(cause)
	case s.step.Patient && silent >= StepLimit:
		return &api.Problem{Code: api.ReasonDriverHung, Message: fmt.Sprintf(
			"the driver hung: %s had not returned after %v. See 'dmesg'; a reboot may be needed.", s.step.Name, silent.Round(time.Second))}
	default:
		return &api.Problem{Code: api.ReasonTimeout, Message: fmt.Sprintf(
			"time ran out during %s. Allow more with --timeout; if it runs out there again, see 'dmesg'.", s.step.Name)}
	}
}

// exitedAfter holds the exit back until the messages before it have been read.
func (s *supervisor) exitedAfter(messages <-chan Message) <-chan struct{} {
	if messages != nil {
		return nil
	}
	return s.exited
}

func (s *supervisor) crash() *api.Problem {
	how := "stopped answering"
	select {
	case <-s.exited:
		how = cmp.Or(s.stderr.firstLine(), s.status)
	case <-time.After(time.Second):
	}
	return &api.Problem{Code: api.ReasonCrashed, Message: fmt.Sprintf(
		"the process that calls the driver died during %s (%s). Look for NVRM lines in 'dmesg', and try again.", s.step.Name, how)}
}
