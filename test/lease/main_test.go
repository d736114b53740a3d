// Package lease_test tests "gpud run", "gpud select" and leases through the real binary.
package lease_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/worker"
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
	report, err := node.Selftest(context.Background(), node.Options{Plan: plan, Scheduled: true})
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(report))
}

// A machine is a simulated node whose GPUs have the UUIDs that [uuid] gives.
type machine struct {
	*simtest.Node
	t    *testing.T
	gpus string
	user *syscall.Credential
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

func newMachine(t *testing.T, count int, scenario ...string) *machine {
	t.Parallel()
	m := &machine{Node: simtest.NewNode(t), t: t, gpus: "gpus " + strconv.Itoa(count)}
	for i := range count {
		m.gpus += "\ngpu " + strconv.Itoa(i) + " uuid=" + prefixes[i]
	}
	m.stage(scenario...)
	return m
}

func (m *machine) stage(scenario ...string) {
	m.SetScenario(append([]string{m.gpus}, scenario...)...)
}

// with returns the same machine, as seen with more variables.
func (m *machine) with(env ...string) *machine {
	other, n := *m, *m.Node
	n.Env, other.Node = slices.Concat(n.Env, env), &n
	return &other
}

// as returns the same machine for another user, who gets a copy of gpud that it can reach.
func (m *machine) as(uid uint32) *machine {
	needRoot(m.t)
	public := m.Path("public")
	if _, err := os.Stat(public); err != nil {
		script := `mkdir public && cp "$0" "$1"/*.so.1 public && touch calls && chmod -R a+rwX . && chmod +t .`
		m.must(m.shell("sh", script, simtest.Binary(), os.Getenv("LD_LIBRARY_PATH")).exits(0))
	}
	other := m.with("LD_LIBRARY_PATH="+public, "PATH="+public+":/usr/bin:/bin")
	other.user = &syscall.Credential{Uid: uid, Gid: uid}
	return other
}

// unprivileged returns the machine for some user other than root.
func (m *machine) unprivileged() *machine {
	if os.Geteuid() != 0 {
		return m
	}
	return m.as(60001)
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

func (m *machine) must(ok bool) {
	m.t.Helper()
	if !ok {
		m.t.FailNow()
	}
}

// A job is a process that a test started. What it prints goes to files, which its
// descendants may keep open.
type job struct {
	t              *testing.T
	cmd            *exec.Cmd
	input          *os.File
	stdout, stderr string
	done           chan struct{}
}

func (m *machine) start(program string, args ...string) *job {
	m.t.Helper()
	stdout, outErr := os.CreateTemp(m.Dir, "stdout")
	stderr, errErr := os.CreateTemp(m.Dir, "stderr")
	reader, writer, pipeErr := os.Pipe()
	simtest.Check(m.t, errors.Join(outErr, errErr, pipeErr))
	cmd := exec.CommandContext(m.t.Context(), program, args...)
	cmd.Env, cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = m.Env, m.Dir, reader, stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: m.user}
	simtest.Check(m.t, errors.Join(cmd.Start(), reader.Close(), stdout.Close(), stderr.Close()))
	j := &job{m.t, cmd, writer, stdout.Name(), stderr.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(j.done)
	}()
	m.t.Cleanup(func() {
		_ = writer.Close()
		<-j.done
	})
	return j
}

func (m *machine) gpud(args ...string) *job {
	m.t.Helper()
	if m.user != nil {
		return m.start(m.Path("public/gpud"), args...)
	}
	return m.start(simtest.Binary(), args...)
}

func (m *machine) shell(name, script string, args ...string) *job {
	m.t.Helper()
	return m.start(name, append([]string{"-c", script}, args...)...)
}

// ask starts a run whose command prints its GPUs, and keeps them until its input ends.
func (m *machine) ask(flags ...string) *job {
	m.t.Helper()
	return m.gpud(slices.Concat([]string{"run"}, flags, []string{"--", "sh", "-c", `echo "$CUDA_VISIBLE_DEVICES"; exec cat`})...)
}

func (m *machine) hold(flags ...string) *job {
	m.t.Helper()
	j := m.ask(flags...)
	j.granted()
	return j
}

// queue returns once the run has its place.
func (m *machine) queue(flags ...string) *job {
	m.t.Helper()
	j := m.ask(append(flags, "--wait", "1m")...)
	simtest.Eventually(m.t, "a place in the queue", func() bool { return strings.Contains(text(j.stderr), "waiting") })
	return j
}

func (m *machine) leases() []api.Lease {
	m.t.Helper()
	leases, err := lease.Dir(m.Path("lock")).List()
	simtest.Check(m.t, err)
	return leases
}

func (m *machine) awaitOneLease(kind api.LeaseKind, waiting bool) {
	m.t.Helper()
	simtest.Eventually(m.t, "one lease of kind "+string(kind), func() bool {
		return len(slices.DeleteFunc(m.leases(), func(l api.Lease) bool { return l.Kind != kind || l.Waiting != waiting })) == 1
	})
}

func text(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// granted waits for the first line that the command prints.
func (j *job) granted() string {
	j.t.Helper()
	simtest.Eventually(j.t, "the command to start", func() bool { return j.ended() || strings.Contains(text(j.stdout), "\n") })
	line, _, started := strings.Cut(text(j.stdout), "\n")
	if !started {
		j.t.Fatalf("%v ended with %v:\n%s", j.cmd.Args, j.cmd.ProcessState, text(j.stderr))
	}
	return line
}

func (j *job) gets(indices ...int) {
	j.t.Helper()
	if got := j.granted(); got != uuids(indices...) {
		j.t.Errorf("%v got %s, want GPUs %v", j.cmd.Args, got, indices)
	}
}

func (j *job) signal(s syscall.Signal) {
	j.t.Helper()
	simtest.Check(j.t, j.cmd.Process.Signal(s))
}

// finish ends the job's input, and waits for the job.
func (j *job) finish() syscall.WaitStatus {
	j.t.Helper()
	_ = j.input.Close()
	simtest.Eventually(j.t, "the end of "+strings.Join(j.cmd.Args, " "), j.ended)
	return j.cmd.ProcessState.Sys().(syscall.WaitStatus)
}

// exits demands a status, and each of the phrases somewhere in what was printed.
func (j *job) exits(status int, phrases ...string) bool {
	j.t.Helper()
	got, printed := j.finish().ExitStatus(), text(j.stdout)+text(j.stderr)
	if got != status || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(printed, p) }) {
		j.t.Errorf("%v exited %d, want %d and %q:\n%s", j.cmd.Args, got, status, phrases, printed)
		return false
	}
	return true
}

func (j *job) prints(want string) {
	j.t.Helper()
	if j.exits(0) && text(j.stdout) != want {
		j.t.Errorf("%v printed %q, want %q\n%s", j.cmd.Args, text(j.stdout), want, text(j.stderr))
	}
}
