package worker

import (
	"context"
	"io"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/worker/limits"
)

// A script is what a fake child does: it sends each [Message], and sleeps for each duration. Then it hangs.
type script []any

// dies ends a script with the child's death.
type dies struct{}

func (s script) start(ctx context.Context) *process {
	messages := make(chan Message)
	_, input := io.Pipe()
	p := &process{input: input, messages: messages, exited: make(chan struct{}), status: "signal: killed"}
	go func() {
		for _, action := range s {
			var send chan Message
			var wake <-chan time.Time
			m, isMessage := action.(Message)
			switch duration, isSleep := action.(time.Duration); {
			case isMessage:
				send = messages
			case isSleep:
				wake = time.After(duration)
			default:
				close(messages)
				close(p.exited)
				return
			}
			select {
			case send <- m:
			case <-wake:
			case <-ctx.Done():
				return
			}
		}
	}()
	return p
}

// The clock is synctest's, so the real limits take no time, and are met to the nanosecond.
func TestSupervisor(t *testing.T) {
	t.Setenv("GPUD_SOCKET", filepath.Join(t.TempDir(), "gpud.sock"))
	const second = time.Second
	var (
		test     = Request{Role: Selftest}
		once     = Request{Role: Sensor}
		endless  = Request{Role: Sensor, Interval: time.Minute}
		step     = Message{Step: &Step{Name: "kldiv"}}
		patient  = Message{Step: &Step{Name: "cuInit", Patient: true}}
		sleeping = Message{Step: &Step{Name: "the wait", Patient: true, Sleep: time.Minute}}
		xid      = Message{Xids: []api.Event{{}}}
		end      = Message{End: &End{}}
		hour     = Message{FastForward: time.Hour}
	)
	for _, c := range []struct {
		name     string
		request  Request
		child    script
		deadline time.Duration
		step     time.Duration

		reason api.Reason
		says   string
		took   time.Duration
		stalls int
	}{
		{name: "slow steps add up to no hang", request: once, child: script{step, 19 * second, step, 19 * second, end}, took: 38 * second, stalls: 2},
		{name: "a quick step is no stall", request: once, child: script{step, 2*second - 1, end}, took: 2*second - 1},
		{name: "a silent step", request: test, child: script{second, step}, reason: api.ReasonGPUHung, says: "kldiv took over 20s", took: 21 * second, stalls: 1},
		{name: "a limit that is passed in", request: test, child: script{step}, step: second, reason: api.ReasonGPUHung, says: "over 1s", took: second},
		{name: "Xids are no progress", request: endless, child: script{step, 15 * second, xid}, reason: api.ReasonGPUHung, took: 20 * second, stalls: 1},
		{name: "a patient step may be slow", request: test, child: script{patient, time.Minute, end, dies{}}, took: time.Minute, stalls: 1},
		{name: "a patient step at a late deadline", request: once, child: script{patient}, deadline: 22 * second, reason: api.ReasonDriverHung, says: "cuInit had not returned after 22s", took: 22 * second, stalls: 1},
		{name: "a patient step at an early deadline", request: test, child: script{patient}, deadline: 10 * second, reason: api.ReasonTimeout, says: "during cuInit", took: 10*second + graceAtDeadline, stalls: 1},
		{name: "a patient step with no deadline to come", request: endless, child: script{patient}, reason: api.ReasonDriverHung, took: 40 * second, stalls: 1},
		{name: "an announced sleep is no silence", request: endless, child: script{sleeping, time.Minute, end}, took: time.Minute},
		{name: "oversleeping", request: endless, child: script{sleeping}, reason: api.ReasonDriverHung, says: "after 40s", took: 100 * second, stalls: 1},
		{name: "death", request: test, child: script{step, dies{}}, reason: api.ReasonCrashed, says: "during kldiv (signal: killed)"},
		{name: "a test is waited for to exit", request: test, child: script{end, second, dies{}}, took: second},
		{name: "but not for ever", request: test, child: script{end}, took: exitLimit},
		{name: "a burn may end after its deadline", request: Request{Role: Burn}, child: script{step, second + 1, end, dies{}}, deadline: second, took: second + 1},
		{name: "a test may not", request: test, child: script{step, second + 1, end, dies{}}, deadline: second, reason: api.ReasonTimeout, took: second + 1},
		{name: "fast-forward to a hang", request: once, child: script{step, hour}, deadline: time.Minute, reason: api.ReasonGPUHung, stalls: 1},
		{name: "fast-forward stops at the deadline", request: once, child: script{step, hour}, deadline: 10 * second, reason: api.ReasonTimeout, stalls: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx := t.Context()
				if c.deadline > 0 {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, c.deadline)
					defer cancel()
				}
				if c.step > 0 {
					short := limits.Default()
					short.Step = c.step
					ctx = limits.With(ctx, short)
				}
				stalls := 0
				task := Task{Request: c.request, Receive: func(Message) {}, Stalled: func(Step) { stalls++ }}
				started := time.Now()
				var problem api.Problem
				if failure := supervise(ctx, task, c.child.start(t.Context())); failure != nil {
					problem = *failure.Problem
				}
				simtest.Equal(t, "reason", problem.Code, c.reason)
				simtest.Holds(t, problem.Message, c.says)
				simtest.Equal(t, "time", time.Since(started), c.took)
				simtest.Equal(t, "stalls", stalls, c.stalls)
			})
		})
	}
}
