// Package lease_test tests "gpud run", "gpud select" and leases through the real binary.
package lease_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/pause"
	"github.com/gpud/gpud/internal/workload/checks"
)

const scheduledRole = "scheduled-test"

// The test binary also plays the daemon, and so its children too.
func TestMain(m *testing.M) {
	var err error
	switch {
	case slices.Contains(os.Args, worker.Command):
		err = worker.Main()
	case slices.Contains(os.Args, scheduledRole):
		err = scheduledTest()
	case len(os.Args) > 1 && os.Args[1] == programRole:
		err = program(os.Args[2], os.Args[3])
	default:
		simtest.Main(m)
	}
	if err != nil {
		panic(err)
	}
}

func scheduledTest() error {
	plan, err := checks.NewPlan(api.Quick, []string{"kldiv"}, api.Optional[uint64]{}, "")
	if err != nil {
		return err
	}
	settings, err := config.Load(nil)
	if err != nil {
		return err
	}
	source := status.Source{Daemon: status.Remote(client.New(settings.Socket.Path)), Settings: &settings}
	ctx := pause.WithSocket(context.Background(), settings.Socket.Path)
	report, err := node.Run(ctx, node.Options{Kind: api.RunSelftest, Source: source, Plan: plan, Scheduled: true})
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(report))
}

var prefixes = []string{"aa11", "aa22", "bb33", "cc44"}

func uuid(index int) string {
	return "GPU-" + prefixes[index] + "0000-0000-0000-0000-000000000000"
}

func uuids(indices ...int) string {
	var all []string
	for _, index := range indices {
		all = append(all, uuid(index))
	}
	return strings.Join(all, ",")
}

// newNode returns a node whose GPUs have the UUIDs that [uuid] gives.
func newNode(t *testing.T, count int, scenario ...string) *simtest.Node {
	n := simtest.NewNode(t)
	n.BaseScenario = append(n.BaseScenario, fmt.Sprint("gpus ", count))
	for i := range count {
		n.BaseScenario = append(n.BaseScenario, fmt.Sprint("gpu ", i, " uuid=", prefixes[i]))
	}
	n.SetScenario(scenario...)
	return n
}

// asUser returns the node for another user, who may make the lock directory and log calls.
func asUser(n *simtest.Node, uid uint32) *simtest.Node {
	user := n.As(uid)
	n.ShellJob("sh", "touch calls && chmod a+w calls && chmod 1777 .").Exits(0)
	return user
}

// unprivileged returns the node for some user other than root.
func unprivileged(n *simtest.Node) *simtest.Node {
	if os.Geteuid() != 0 {
		return n
	}
	return asUser(n, 60001)
}

// startRun starts a run whose command prints its GPUs, and keeps them until its input ends.
func startRun(n *simtest.Node, flags ...string) *simtest.Job {
	n.T.Helper()
	return n.Job(slices.Concat([]string{"run"}, flags, []string{"--", "sh", "-c", `echo "$CUDA_VISIBLE_DEVICES"; exec cat`})...)
}

func hold(n *simtest.Node, flags ...string) *simtest.Job {
	n.T.Helper()
	j := startRun(n, flags...)
	j.FirstLine()
	return j
}

// queue returns once the run has its place.
func queue(n *simtest.Node, flags ...string) *simtest.Job {
	n.T.Helper()
	j := startRun(n, append(flags, "--wait", "1m")...)
	simtest.Eventually(n.T, "a place in the queue", func() bool { return strings.Contains(j.Stderr(), "waiting") })
	return j
}

func leasesOn(n *simtest.Node) []api.Lease {
	n.T.Helper()
	leases, err := lease.Dir(n.Path("lock")).List()
	simtest.Check(n.T, err)
	return leases
}

func awaitOneLease(n *simtest.Node, kind api.LeaseKind, waiting bool) {
	n.T.Helper()
	simtest.Eventually(n.T, "one lease of kind "+string(kind), func() bool {
		return len(slices.DeleteFunc(leasesOn(n), func(l api.Lease) bool { return l.Kind != kind || l.Waiting != waiting })) == 1
	})
}

func gets(j *simtest.Job, indices ...int) {
	j.T.Helper()
	if got := j.FirstLine(); got != uuids(indices...) {
		j.T.Errorf("%v got %s, want GPUs %v", j.Cmd.Args, got, indices)
	}
}
