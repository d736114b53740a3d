package lease_test

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestTheCommandTakesOverTheProcess(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	j := n.Job("run", "sh", "-c", `echo $$ "$@"; cat; echo err >&2; exit 42`, "sh", "--json", "--help", "")
	_, err := j.Input.WriteString("in\n")
	simtest.Check(t, err)
	j.Exits(42)
	if want := strconv.Itoa(j.Cmd.Process.Pid) + " --json --help \nin\n"; j.Stdout() != want || j.Stderr() != "err\n" {
		t.Errorf("printed %q and %q, want %q and err", j.Stdout(), j.Stderr(), want)
	}
	// It has no child that it did not start.
	n.Job("run", "--", "sh", "-c", `exec cat /proc/$$/task/$$/children`).Prints("")
}

func TestSignalsPassThrough(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.ShellJob("sh", `trap '' HUP INT PIPE TERM USR1; show='grep -e SigIgn -e SigBlk /proc/self/status'
		test "$($show)" = "$(gpud run -- $show)" && echo same`).Prints("same\n")

	holder := hold(n)
	for _, j := range []*simtest.Job{queue(n), holder} {
		j.Signal(syscall.SIGTERM)
		simtest.Eventually(t, "the signal to act", j.Ended)
		if status := j.Finish(); status.Signal() != syscall.SIGTERM {
			t.Errorf("ended with %v", j.Cmd.ProcessState)
		}
	}
	if left := leasesOn(n); len(left) > 0 {
		t.Errorf("left %+v", left)
	}
}

func TestOwnFailuresExitAsEnvs(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	for flags, phrase := range map[string]string{
		"--bogus": "no flag --bogus", "--count 0": "from 1", "--min-free 40": "with its unit", "--min-capability new": "sm_80",
		"--require rtx": "tensor-cores", "--wait 5": "with its unit", "--gpu 9": "names no GPU",
	} {
		startRun(n, strings.Fields(flags)...).Exits(125, phrase)
	}
	n.Job("run").Exits(125, "needs a command")
	n.Write("script", "echo no interpreter line")
	simtest.Check(t, os.Chmod(n.Path("script"), 0o755))
	n.Job("run", "./script").Prints("no interpreter line\n")

	hold(n)
	n.Job("run", "--wait", "1h", "no-such\x1bprogram").Exits(127, `no-such\x1bprogram`)
	n.Job("run", "--wait", "1h", "./scenario").Exits(126, "permission")
	n.Job("run", "--wait", "1h", n.Dir).Exits(126)
	startRun(n, "--wait", "50ms").Exits(125, "did not come free", "leased to sh (pid")
	n.SetScenario("call nvmlInit_v2 return=9")
	startRun(n, "--wait", "1h").Exits(125, "modprobe")
}

func TestSelftestPicksOthers(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2, "gpu * arch=61 sms=2 memory=16M", "gpu 0 faulty_sms=1")
	j := startRun(n, "--selftest")
	gets(j, 1)
	if leases := leasesOn(n); len(leases) != 1 || len(leases[0].GPUs) != 1 {
		t.Errorf("the leases are %+v", leases)
	}
	j.Exits(0, "gpu 0 is unhealthy")
	startRun(n, "--selftest", "--gpu", "0", "--wait", "1h").Exits(125, "a self-test got a wrong result")
	n.Expect(0, "Cleared", "ack", "--all")
	startRun(n, "--selftest", "--gpu", "0", "--wait", "1h").Exits(125, "its self-test says unhealthy")
}

func TestNesting(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3)
	outer := n.Job("run", "--gpu", "1,2", "--", "sh", "-c", `echo started; read -r go
		show='printenv CUDA_VISIBLE_DEVICES'
		gpud run -- gpud run -- $show
		gpud run -- sh -c "CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES GPUD_LEASE=$GPUD_LEASE gpud run -- $show"
		env -u CUDA_VISIBLE_DEVICES gpud run -- $show
		gpud run --count 3 --wait 1h -- true || echo $?
		gpud selftest --only kldiv --gpu 1 >/dev/null`)
	outer.FirstLine()
	// It waits for the outer run, so the inner ones must not wait for it.
	outsider := queue(n, "--count", "3")
	outer.Prints(strings.Join([]string{"started", uuid(1), uuid(2), uuid(1), "125\n"}, "\n"))
	gets(outsider, 0, 1, 2)
}
