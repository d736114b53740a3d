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
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/worker/limits"
	"github.com/gpud/gpud/internal/worker/pause"
)

const (
	// A child gets a moment to finish its kernels, since killing it among them can log an Xid.
	graceAtDeadline  = 500 * time.Millisecond
	graceAtInterrupt = 2 * time.Second
	// exitLimit bounds the wait for a child to release its GPU.
	exitLimit  = 5 * time.Second
	pauseCheck = 100 * time.Millisecond
)

// SlowStartAdvice is for a driver that has not started in time.
const SlowStartAdvice = "Without nvidia-persistenced it can be this slow to start. If that is running, see 'dmesg'; a reboot may be needed."

// Task is a request with what it takes to supervise it.
type Task struct {
	Request
	// Env holds NAME=VALUE to set, or NAME alone to unset.
	Env []string
	// Bus is the file whose lock children take in turn to time copies to the host.
	Bus *os.File
	// Receive gets every message but the steps, in the goroutine that called Run.
	Receive func(Message)
	// Stalled, if set, is called for a step that is taking seconds, long before it is a hang.
	Stalled func(Step)
	// Release, with [Request.MayStay], is closed when the child need stay no longer.
	Release <-chan struct{}
}

// Failure is why a child did not finish its task.
type Failure struct {
	*api.Problem
	// Step is the last that it announced.
	Step Step
}

// Run starts a child and follows it to its end, under the [limits] of ctx. It returns nil
// if the task was done. Whatever the child does, Run returns soon after ctx ends: a child
// that cannot be killed is abandoned, and while it lives Run starts no other in its place.
func Run(ctx context.Context, task Task) *Failure {
	if ctx.Err() != nil {
		return &Failure{Problem: nvml.Explain(ctx.Err())}
	}
	if problem := abandoned.avoid(ctx, &task.Request); problem != nil {
		return &Failure{Problem: problem, Step: Step{Name: "starting"}}
	}
	task.Limits = limits.Of(ctx)
	task.Socket = pause.Socket(ctx)
	if standIn, ok := ctx.Value(standInKey{}).(StandIn); ok {
		return standIn(ctx, task)
	}
	p, err := start(task)
	if err != nil {
		return &Failure{Problem: &api.Problem{
			Code: api.ReasonCrashed, Message: fmt.Sprintf("cannot start a child process (%v). Check that /proc is mounted, and the limits on processes and files.", err),
		}}
	}
	failure := supervise(ctx, task, p)
	if failure == nil && p.stays {
		go keep(context.WithoutCancel(ctx), p, task.Release)
		return nil
	}
	defer p.abandon()
	if failure != nil {
		abandoned.add(p, task.Request, failure.Step)
	}
	return failure
}

// keep leaves a child with the driver open until it is released, or gpud is paused.
func keep(ctx context.Context, p *process, release <-chan struct{}) {
	defer p.abandon()
	for pause.Problem(ctx) == nil {
		select {
		case <-release:
			return
		case <-time.After(pauseCheck):
		}
	}
}

func supervise(ctx context.Context, task Task, p *process) *Failure {
	s := supervisor{task: task, process: p, limits: limits.Of(ctx), step: Step{Name: "starting", Patient: true}, lastMessage: time.Now()}
	if problem := s.follow(ctx); problem != nil {
		return &Failure{problem, s.step}
	}
	return nil
}

type supervisor struct {
	task Task
	*process
	limits limits.Limits
	step   Step
	// lastMessage is when the child last showed progress, and stalled whether the silence since has been reported.
	lastMessage time.Time
	stalled     bool
}

func (s *supervisor) follow(ctx context.Context) *api.Problem {
	timer := time.NewTimer(s.limits.Stall)
	defer timer.Stop()
	var pauses <-chan time.Time
	if !s.task.isEndless() { // the daemon checks for a pause itself, and less often
		pauses = time.Tick(pauseCheck)
	}
	for {
		select {
		case m, open := <-s.messages:
			switch {
			case !open:
				return s.crash()
			case m.End != nil:
				s.stays = m.End.Stays
				s.letExit(ctx)
				return m.End.Problem
			case m.FastForward > 0:
				if problem := s.fastForward(ctx, m.FastForward); problem != nil {
					return problem
				}
			case m.Xids != nil, m.XidWait != nil:
				s.handle(m) // another thread sent them, so they do not show that the step has returned
			default:
				s.handle(m)
				s.lastMessage = time.Now()
				s.stalled = false
			}
		case <-timer.C:
			if problem := s.checkSilence(); problem != nil {
				return problem
			}
		case <-pauses:
			if problem := pause.Problem(ctx); problem != nil {
				_ = s.stop(problem) // even a burn that ends in good order was cut short
				return problem
			}
		case <-ctx.Done():
			return s.stop(ctx.Err())
		}
		timer.Reset(s.nextLimit() - s.silence())
	}
}

// silence is how long the present step has taken, beyond any sleep that it announced.
func (s *supervisor) silence() time.Duration {
	return awake.Since(s.lastMessage) - s.step.Sleep
}

// hangLimit is the silence at which the child is given up.
func (s *supervisor) hangLimit() time.Duration {
	const never = 100 * 365 * 24 * time.Hour
	switch {
	case !s.step.Patient:
		return s.limits.Step
	case s.task.Role == Sensor: // it may have no deadline, so even its patient steps need a limit
		return s.limits.Starting()
	default:
		return never
	}
}

func (s *supervisor) nextLimit() time.Duration {
	if s.stalled {
		return s.hangLimit()
	}
	return min(s.limits.Stall, s.hangLimit())
}

// checkSilence reports a stall, and returns a problem for a hang.
func (s *supervisor) checkSilence() *api.Problem {
	if !s.stalled && s.silence() >= s.limits.Stall {
		s.stalled = true
		if s.task.Stalled != nil {
			s.task.Stalled(s.step)
		}
	}
	switch {
	case s.silence() < s.hangLimit():
		return nil
	case s.isStopped():
		return s.stopped()
	case s.step.Patient:
		return s.stop(context.DeadlineExceeded)
	default:
		return &api.Problem{Code: api.ReasonGPUHung, Message: fmt.Sprintf(
			"the GPU hung: %s took over %v. Drain it and reset it, or reboot; 'dmesg' may show an Xid.", s.step.Name, s.limits.Step)}
	}
}

// stopped deals with a child that someone has stopped, which is no hang. A task has a deadline
// up to which it may wait for the child. A sensor is better replaced.
func (s *supervisor) stopped() *api.Problem {
	if s.task.Role != Sensor {
		s.lastMessage = time.Now()
		return nil
	}
	return &api.Problem{Code: api.ReasonCrashed, Message: fmt.Sprintf(
		"the process that calls the driver was stopped by a signal during %s. Try again.", s.step.Name)}
}

// fastForward acts as if the child had been silent for so much longer, or until the deadline if that is sooner.
func (s *supervisor) fastForward(ctx context.Context, by time.Duration) *api.Problem {
	deadline, hasDeadline := ctx.Deadline()
	timesOut := hasDeadline && time.Until(deadline) <= by
	if timesOut {
		by = time.Until(deadline)
	}
	s.lastMessage = s.lastMessage.Add(-by)
	problem := s.checkSilence()
	if problem == nil && timesOut {
		return s.stop(context.DeadlineExceeded)
	}
	return problem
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
	ctx, cancel := awake.WithTimeout(ctx, exitLimit)
	defer cancel()
	select {
	case <-s.exited:
	case <-ctx.Done():
	}
}

// stop asks the child to end, and returns the problem that the cause amounts to.
func (s *supervisor) stop(cause error) *api.Problem {
	silence := s.silence()
	timedOut := errors.Is(cause, context.DeadlineExceeded)
	grace := graceAtInterrupt
	switch {
	case s.task.Role.onlyReads():
		grace = 0
	case timedOut:
		grace = graceAtDeadline
	}
	s.askToStop()
	if end := s.drain(grace); end != nil {
		s.letExit(context.Background())
		return end.Problem
	}

	switch {
	case !timedOut:
		return nvml.Explain(cause)
	case s.step.Patient && silence >= s.limits.Step+s.limits.Start:
		return &api.Problem{Code: api.ReasonDriverHung, Message: fmt.Sprintf(
			"the driver hung: %s had not returned after %v. %s", s.step.Name, silence.Round(time.Second), SlowStartAdvice)}
	case s.step.Patient && s.stalled && s.task.Role.onlyReads():
		return &api.Problem{Code: api.ReasonTimeout, Message: fmt.Sprintf(
			"time ran out during %s. Allow more with --timeout, or run nvidia-persistenced, with which the driver starts at once.", s.step.Name)}
	default:
		return &api.Problem{Code: api.ReasonTimeout, Message: fmt.Sprintf(
			"time ran out during %s. Allow more with --timeout; if it runs out there again, see 'dmesg'.", s.step.Name)}
	}
}

// drain waits for a stopping child to exit. Only a burn has anything more to say, and drain returns its end.
func (s *supervisor) drain(grace time.Duration) *End {
	limit, cancel := awake.WithTimeout(context.Background(), grace)
	defer cancel()
	messages := s.messages
	var exited <-chan struct{} // nil until the last message has been read
	for {
		select {
		case m, open := <-messages:
			switch {
			case !open:
				messages = nil
				exited = s.exited
			case s.task.Role != Burn, m.FastForward > 0:
			case m.End != nil:
				return m.End
			default:
				s.handle(m)
			}
		case <-exited:
			return nil
		case <-limit.Done():
			return nil
		}
	}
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
