package simtest

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
)

// Serving returns a [Booted] node whose daemon has judged the GPUs.
func Serving(t testing.TB, scenario ...string) *Node {
	t.Helper()
	n := Booted(t, scenario...)
	n.Serve()
	return n
}

// StartDaemon starts "gpud serve", and does not wait for it.
func (n *Node) StartDaemon(args ...string) {
	n.T.Helper()
	n.Daemon = n.Start(n.binary, append([]string{"serve"}, args...)...)
}

// Serve starts the daemon, and returns once it has judged the GPUs or found that it cannot.
func (n *Node) Serve(args ...string) *exec.Cmd {
	n.T.Helper()
	n.StartDaemon(args...)
	n.AwaitHealth("the daemon has started", func(h api.Health) bool {
		isJudged := len(h.GPUs) > 0 || h.Verdict == api.Unknown || h.Reason == api.ReasonVersionMismatch
		return isJudged && h.Reason != api.ReasonStarting
	})
	n.Client().Close()
	return n.Daemon
}

// StopDaemon signals the daemon and waits for it. Unless it is killed, it must exit 0.
func (n *Node) StopDaemon(signal syscall.Signal) {
	n.T.Helper()
	Check(n.T, n.Daemon.Process.Signal(signal))
	err := n.Daemon.Wait()
	if signal != syscall.SIGKILL {
		Check(n.T, err)
	}
	n.Client().Close()
}

// callContext ends a call that a stuck daemon would never answer.
func (n *Node) callContext() context.Context {
	ctx, cancel := context.WithTimeout(n.T.Context(), patience())
	n.T.Cleanup(cancel)
	return ctx
}

// AwaitState waits until the daemon is in a state.
func (n *Node) AwaitState(state api.DaemonState) (d api.Daemon) {
	n.T.Helper()
	Eventually(n.T, "the daemon is "+string(state), func() bool {
		d, _ = n.Client().Daemon(n.callContext())
		return d.State == state
	})
	return d
}

// Health returns the daemon's verdicts.
func (n *Node) Health() api.Health {
	n.T.Helper()
	h, err := n.Client().Health(n.callContext())
	Check(n.T, err)
	return h
}

// AwaitHealth returns the first of the daemon's answers that meets a condition.
func (n *Node) AwaitHealth(what string, condition func(api.Health) bool) (h api.Health) {
	n.T.Helper()
	isMet := false
	defer func() {
		if !isMet {
			n.T.Logf("the node was last %s (%s), with %q", h.Verdict, h.Reason, Findings(h))
		}
	}()
	Eventually(n.T, what, func() bool {
		var err error
		h, err = n.Client().Health(n.callContext())
		isMet = err == nil && condition(h)
		return isMet
	})
	return h
}

// AwaitFindings waits for a verdict with exactly these findings, as [Findings] writes them.
func (n *Node) AwaitFindings(verdict api.Verdict, want string) api.Health {
	n.T.Helper()
	return n.AwaitHealth(fmt.Sprintf("the node is %s with %q", verdict, want), func(h api.Health) bool {
		return h.Verdict == verdict && Findings(h) == want
	})
}

// Findings lists the standing findings, as in "node:gpu_missing 2:xid_48".
func Findings(h api.Health) string {
	var all []string
	for _, f := range h.Findings {
		all = append(all, "node:"+f.Code)
	}
	for _, g := range h.GPUs {
		for _, f := range g.Findings {
			all = append(all, fmt.Sprint(g.Index, ":", f.Code))
		}
	}
	return strings.Join(all, " ")
}

// Events returns the daemon's history: all of it, or the events of these kinds.
func (n *Node) Events(kinds ...api.EventKind) []api.Event {
	n.T.Helper()
	all, err := n.Client().Events(n.callContext(), time.Time{})
	Check(n.T, err)
	return slices.DeleteFunc(all.Events, func(e api.Event) bool { return len(kinds) > 0 && !slices.Contains(kinds, e.Kind) })
}

// Record gives the daemon the report of a test.
func (n *Node) Record(report api.Report) {
	n.T.Helper()
	_, err := n.Client().Record(n.callContext(), report)
	Check(n.T, err)
}

// AwaitSample returns the first sample of a GPU that meets a condition.
func (n *Node) AwaitSample(gpu int, what string, condition func(api.Sample) bool) (found api.Sample) {
	n.T.Helper()
	Eventually(n.T, fmt.Sprint("gpu ", gpu, " ", what), func() bool {
		samples, _ := n.Client().Samples(n.callContext())
		return slices.ContainsFunc(samples.GPUs, func(s api.Sample) bool {
			found = s
			return s.Index == gpu && s.ParentUUID == "" && condition(s)
		})
	})
	return found
}

// Sample returns the daemon's latest sample of a GPU.
func (n *Node) Sample(gpu int) api.Sample {
	n.T.Helper()
	return n.AwaitSample(gpu, "is sampled", func(api.Sample) bool { return true })
}

// AwaitFresh waits until the daemon has read a GPU again, with no problem.
func (n *Node) AwaitFresh(gpu int) {
	n.T.Helper()
	now := time.Now()
	n.AwaitSample(gpu, "is read again", func(s api.Sample) bool { return s.Problem == nil && s.Time.After(now) })
}

// AwaitProblem waits until the daemon cannot read a GPU, for this reason.
func (n *Node) AwaitProblem(gpu int, code api.Reason) api.Sample {
	n.T.Helper()
	return n.AwaitSample(gpu, "is "+string(code), func(s api.Sample) bool { return s.Problem != nil && s.Problem.Code == code })
}

// AwaitPolls returns the health after so many more whole polls, as the first GPU's samples show them.
func (n *Node) AwaitPolls(count int) api.Health {
	n.T.Helper()
	last := n.Sample(0)
	for range count + 1 { // a poll is over once the next has begun
		last = n.AwaitSample(0, "is sampled again", func(s api.Sample) bool { return !s.Time.Equal(last.Time) })
	}
	return n.Health()
}
