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
	m := newMachine(t, 1)
	j := m.gpud("run", "sh", "-c", `echo $$ "$@"; cat; echo err >&2; exit 42`, "sh", "--json", "--help", "")
	_, err := j.input.WriteString("in\n")
	simtest.Check(t, err)
	j.exits(42)
	if want := strconv.Itoa(j.cmd.Process.Pid) + " --json --help \nin\n"; text(j.stdout) != want || text(j.stderr) != "err\n" {
		t.Errorf("printed %q and %q, want %q and err", text(j.stdout), text(j.stderr), want)
	}
	// It has no child that it did not start.
	m.gpud("run", "--", "sh", "-c", `exec cat /proc/$$/task/$$/children`).prints("")
}

func TestSignalsPassThrough(t *testing.T) {
	m := newMachine(t, 1)
	m.shell("sh", `trap '' HUP INT PIPE TERM USR1; show='grep -e SigIgn -e SigBlk /proc/self/status'
		test "$($show)" = "$(gpud run -- $show)" && echo same`).prints("same\n")

	holder := m.hold()
	for _, j := range []*job{m.queue(), holder} {
		j.signal(syscall.SIGTERM)
		simtest.Eventually(t, "the signal to act", j.ended)
		if status := j.finish(); status.Signal() != syscall.SIGTERM {
			t.Errorf("ended with %v", j.cmd.ProcessState)
		}
	}
	if left := m.leases(); len(left) > 0 {
		t.Errorf("left %+v", left)
	}
}

func TestOwnFailuresExitAsEnvs(t *testing.T) {
	m := newMachine(t, 1)
	for flags, phrase := range map[string]string{
		"--bogus": "no flag --bogus", "--count 0": "from 1", "--min-free 40": "with its unit", "--min-capability new": "sm_80",
		"--require rtx": "tensor-cores", "--wait 5": "with its unit", "--gpu 9": "names no GPU",
	} {
		m.ask(strings.Fields(flags)...).exits(125, phrase)
	}
	m.gpud("run").exits(125, "needs a command")
	m.Write("script", "echo no interpreter line")
	simtest.Check(t, os.Chmod(m.Path("script"), 0o755))
	m.gpud("run", "./script").prints("no interpreter line\n")

	m.hold()
	m.gpud("run", "--wait", "1h", "no-such\x1bprogram").exits(127, `no-such\x1bprogram`)
	m.gpud("run", "--wait", "1h", "./scenario").exits(126, "permission")
	m.gpud("run", "--wait", "1h", m.Dir).exits(126)
	m.ask("--wait", "50ms").exits(125, "did not come free", "leased to sh (pid")
	m.stage("call nvmlInit_v2 return=9")
	m.ask("--wait", "1h").exits(125, "modprobe")
}

func TestSelftestPicksOthers(t *testing.T) {
	m := newMachine(t, 2, "gpu * sms=2 memory=16M", "gpu 0 faulty_sms=1")
	j := m.ask("--selftest")
	j.gets(1)
	if leases := m.leases(); len(leases) != 1 || len(leases[0].GPUs) != 1 {
		t.Errorf("the leases are %+v", leases)
	}
	j.exits(0, "gpu 0 is unhealthy")
	m.ask("--selftest", "--gpu", "0", "--wait", "1h").exits(125, "its self-test says unhealthy")
}

func TestNesting(t *testing.T) {
	m := newMachine(t, 3)
	outer := m.gpud("run", "--gpu", "1,2", "--", "sh", "-c", `echo started; read -r go
		show='printenv CUDA_VISIBLE_DEVICES'
		gpud run -- gpud run -- $show
		gpud run -- sh -c "CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES GPUD_LEASE=$GPUD_LEASE gpud run -- $show"
		env -u CUDA_VISIBLE_DEVICES gpud run -- $show
		gpud run --count 3 --wait 1h -- true || echo $?
		gpud selftest --only kldiv --gpu 1 >/dev/null`)
	outer.granted()
	// It waits for the outer run, so the inner ones must not wait for it.
	outsider := m.queue("--count", "3")
	outer.prints(strings.Join([]string{"started", uuid(1), uuid(2), uuid(1), "125\n"}, "\n"))
	outsider.gets(0, 1, 2)
}
