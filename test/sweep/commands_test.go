package sweep

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/workload/checks"
)

// A view is what a command says of the node. A GPU that it leaves out has no entry.
type view struct {
	gpus map[int]api.Verdict
	// passed names the checks that each GPU passed.
	passed map[int]string
	// onlyPeers marks the GPUs that lack nothing but the copies, which one process makes for all.
	onlyPeers map[int]bool
	// warns is set if it has a note, or a node verdict other than healthy.
	warns bool
	exit  int
	text  string
}

type command struct {
	name string
	args []string
	// limit is how long it may take, by its flags or its manual.
	limit time.Duration
	// computes is set if it runs kernels. chooses is set if it names only the GPUs that it would use.
	computes, chooses bool
}

// Half of the timeout goes to reading the cards, and must be more than the 20 s that make a hang.
const timeout = 44 * time.Second

// queryFields reaches each function that only a query calls.
const queryFields = "index,name,memory.used,utilization.gpu,temperature.gpu,power.draw,power.management,power.min_limit,display_attached," +
	"utilization.encoder,gsp.mode.current,inforom.ecc,ecc.errors.corrected.volatile.dram,platform.module_id"

var commands = []command{
	{name: "selftest", args: []string{"--only", "kldiv,cache,pcie,memory,peer,allreduce", "--seed", "1", "--timeout", timeout.String()}, limit: timeout, computes: true},
	{name: "burn", args: []string{"--duration", "1ms", "--seed", "1"}, limit: time.Minute, computes: true},
	{name: "bench", args: []string{"--only", "transform,segmented", "--seed", "1", "--timeout", timeout.String()}, limit: timeout, computes: true},
	{name: "list", args: []string{"--timeout", timeout.String()}, limit: timeout},
	{name: "topo", args: []string{"--timeout", timeout.String()}, limit: timeout},
	{name: "query", args: []string{"--fields", queryFields, "--timeout", timeout.String()}, limit: timeout},
	{name: "status", args: []string{"--timeout", timeout.String()}, limit: timeout},
	{name: "select", args: []string{"--count", "2", "--require", "cooperative-launch"}, limit: time.Minute, chooses: true},
	{name: "serve", args: []string{"--poll-interval", "200ms"}},
}

// watch shows each view to enough, until it has had enough. Only the daemon has more than one.
func (c command) watch(t *testing.T, n *simtest.Node, enough func(view) bool) {
	if c.name == "serve" {
		c.watchDaemon(t, n, enough)
		return
	}
	started := time.Now()
	r := n.Run(append([]string{c.name, "--json"}, c.args...)...)
	// The slack is for a loaded machine. A wait that has no deadline never ends at all.
	if took := time.Since(started); took > c.limit+10*time.Second {
		t.Errorf("it took %v, and had %v", took, c.limit)
	}
	v := viewOf(t, []byte(r.Stdout))
	v.exit = r.Exit
	v.text += r.Stderr
	if c.name == "query" { // its JSON holds only the fields asked for
		for gpu := range v.gpus {
			if strings.Contains(r.Stderr, fmt.Sprintf("gpu %d: ", gpu)) {
				v.gpus[gpu] = api.Unknown
			}
		}
	}
	enough(v)
}

func (c command) watchDaemon(t *testing.T, n *simtest.Node, enough func(view) bool) {
	daemon := n.Start(simtest.Binary(), append([]string{c.name}, c.args...)...)
	socket := n.Client()
	simtest.Eventually(t, "the socket answers", func() bool {
		_, err := socket.Daemon(t.Context())
		return err == nil
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		h, err := socket.Health(t.Context())
		simtest.Check(t, err)
		text, err := json.Marshal(h)
		simtest.Check(t, err)
		if h.Reason != api.ReasonStarting && enough(viewOf(t, text)) {
			break
		}
	}
	stuck := time.AfterFunc(10*time.Second, func() { _ = daemon.Process.Kill() })
	defer stuck.Stop()
	simtest.Check(t, daemon.Process.Signal(syscall.SIGTERM))
	simtest.Check(t, daemon.Wait())
}

// viewOf reads the JSON of any command. In a list or a choice, a GPU with no problem counts as healthy.
func viewOf(t *testing.T, text []byte) view {
	var printed struct {
		GPUs []struct {
			api.Outcome
			Index   int
			Problem *api.Problem
			Checks  []api.Check
		}
		Verdict api.Verdict
		Notes   []string
		Error   *api.Problem
		Problem *api.Problem
	}
	if err := json.Unmarshal(text, &printed); err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	v := view{gpus: map[int]api.Verdict{}, passed: map[int]string{}, onlyPeers: map[int]bool{}, text: fmt.Sprintln(printed.Verdict, printed.Error, printed.Notes)}
	v.warns = printed.Notes != nil || printed.Problem != nil || cmp.Or(printed.Verdict, api.Healthy) != api.Healthy
	for _, g := range printed.GPUs {
		if g.Problem != nil {
			g.Outcome = errcode.Outcome(g.Problem)
		}
		if verdict := cmp.Or(g.Verdict, api.Healthy); v.gpus[g.Index] == "" || verdict.WorseThan(v.gpus[g.Index]) {
			v.gpus[g.Index] = verdict
		}
		for _, c := range g.Checks {
			if c.Status == api.Pass && c.Name != checks.Peer && c.Name != checks.AllReduce { // which have no second GPU, if that has failed
				v.passed[g.Index] += c.Name + " "
			}
		}
		v.onlyPeers[g.Index] = strings.HasPrefix(g.Detail, checks.Peer+": ") || strings.HasPrefix(g.Detail, checks.AllReduce+": ")
		v.text += fmt.Sprintln("gpu", g.Index, g.Outcome)
	}
	return v
}
