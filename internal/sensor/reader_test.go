package sensor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
)

// A fakeNode stands in for supervised children. These tests run on synctest's clock, under the real limits.
type fakeNode struct {
	mutex sync.Mutex
	// cards has a letter for each: "." if it is sound, "s" for slow, "h" for hung, "c" if it crashes its child, and "l" for lost.
	cards string
	// starts holds when each sensor child started.
	starts []time.Duration
	born   time.Time
}

func (n *fakeNode) set(cards string) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.cards = cards
}

func (n *fakeNode) get() string {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.cards
}

func sleep(ctx context.Context, d time.Duration) *api.Problem {
	select {
	case <-ctx.Done():
		return nvml.Explain(ctx.Err())
	case <-time.After(d):
		return nil
	}
}

func (n *fakeNode) run(ctx context.Context, task worker.Task) *worker.Failure {
	if task.Role != worker.Sensor {
		return nil
	}
	if ctx.Err() != nil {
		return &worker.Failure{Problem: nvml.Explain(ctx.Err())}
	}
	n.mutex.Lock()
	n.starts = append(n.starts, time.Since(n.born))
	n.mutex.Unlock()
	count := len(n.get())
	if count == 0 {
		return &worker.Failure{Problem: problem(api.ReasonNoDriver)}
	}
	task.Receive(worker.Message{Count: &count})
	skip := slices.Clone(task.Skip)
	for first := true; ; first = false {
		cards := n.get()
		if len(cards) != count {
			return nil
		}
		for index, state := range cards {
			if task.Index.Valid && task.Index.Value != index || slices.Contains(skip, index) {
				continue
			}
			step := worker.Step{GPU: api.Some(index)}
			if p := readFake(ctx, task, step, state, first); p != nil {
				return &worker.Failure{Problem: p, Step: step}
			}
			if state == 'l' {
				skip = append(skip, index)
			}
		}
		if task.Interval == 0 {
			return nil
		}
		if p := sleep(ctx, task.Interval); p != nil {
			return &worker.Failure{Problem: p}
		}
	}
}

func readFake(ctx context.Context, task worker.Task, step worker.Step, state rune, first bool) *api.Problem {
	l := limits.Of(ctx)
	index := step.GPU.Value
	card := gpus(index, api.UUID(rune('a'+index)))
	switch {
	case ctx.Err() != nil:
		return nvml.Explain(ctx.Err())
	case state == 'l':
		task.Receive(worker.Message{GPUs: []api.GPU{nvml.Unreadable(index, problem(api.ReasonGPULost))}})
		return nil
	case first:
		task.Receive(worker.Message{Identity: &card[0]})
		task.Receive(worker.Message{GPUs: card})
	}
	if state == 'c' {
		return problem(api.ReasonCrashed)
	}
	if state != '.' {
		if p := sleep(ctx, l.Stall); p != nil {
			return p
		}
		if task.Stalled != nil {
			task.Stalled(step)
		}
	}
	if state == 'h' {
		if p := sleep(ctx, l.Step-l.Stall); p != nil {
			return p
		}
		return problem(api.ReasonGPUHung)
	}
	task.Receive(worker.Message{Samples: samples(index, 40, 1)})
	return nil
}

func TestReadOnce(t *testing.T) {
	for _, c := range []struct {
		cards    string
		deadline time.Duration
		want     string
		took     time.Duration
		children int
	}{
		{"...", time.Minute, "a:40 b:40 c:40", 0, 1},
		{".l.", time.Minute, "a:40 ?:gpu_lost c:40", 0, 1},
		{".c..", time.Minute, "a:40 b:crashed c:40 d:40", 0, 3},
		{"..h", time.Minute, "a:40 b:40 c:gpu_hung", 20 * time.Second, 1},
		{"ss.", time.Minute, "a:40 b:40 c:40", 4 * time.Second, 3},
		{"hhhh", time.Minute, "a:gpu_hung b:gpu_hung c:gpu_hung d:gpu_hung", 22 * time.Second, 4},
		{".h.", 10 * time.Second, "a:40 b:timeout c:40", 10 * time.Second, 2},
		{".h.", time.Second, "a:40 b:timeout ?:timeout", time.Second, 1},
		{"", time.Minute, "node=no_driver", 0, 1},
	} {
		t.Run(fmt.Sprint(c.cards, " in ", c.deadline), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := &fakeNode{cards: c.cards, born: time.Now()}
				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				simtest.Equal(t, "readings", summary(readOnce(ctx, n.run, worker.Full, nil)), c.want)
				simtest.Equal(t, "time", time.Since(n.born), c.took)
				simtest.Equal(t, "children", len(n.starts), c.children)
			})
		})
	}
}

func TestWatch(t *testing.T) {
	const interval = 2 * time.Second
	for _, c := range []struct {
		name string
		// The cards are as in before for a second, and then as in after for so many seconds.
		before, after string
		seconds       int
		want          string
		starts        string
	}{
		{"one child reads sound cards", "..", "..", 600, "a:40 b:40", "0s"},
		{"a stall moves the others to a new child", "..", ".h", 20, "a:40 b:40", "0s 4s"},
		{"a hang takes 20 s", "..", ".h", 21, "a:40 b:40:gpu_hung", "0s 4s"},
		{"a lost card is tried ever less often", "..", ".l", 190, "a:40 b:40:gpu_lost", "0s 3s 5s 9s 17s 33s 1m5s 2m5s 3m5s"},
		{"a card that has recovered joins the others after a minute", ".l", "..", 90, "a:40 b:40", "0s 1s 3s 1m5.1s"},
		{"a new card", ".", "..", 2, "a:40 b:40", "0s 2.1s"},
		{"no driver", "", "", 90, "node=no_driver", "0s 100ms 300ms 700ms 1.5s 3.1s 6.3s 12.7s 25.5s 51.1s 1m21.1s"},
		{"a driver that comes late", "", ".", 1, "a:40", "0s 100ms 300ms 700ms 1.5s"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := &fakeNode{cards: c.before, born: time.Now()}
				// No change or end falls on the instant of a poll.
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+c.seconds)*time.Second+time.Millisecond)
				defer cancel()
				time.AfterFunc(time.Second+time.Millisecond, func() { n.set(c.after) })
				var last Readings
				watch(ctx, n.run, worker.Full, interval, func(v Readings) { last = v }, nil)
				simtest.Equal(t, "readings", summary(last), c.want)
				simtest.Equal(t, "children started", strings.Trim(fmt.Sprint(n.starts), "[]"), c.starts)
			})
		})
	}
}
