package daemon

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func needProgram(t *testing.T, name string) {
	if _, err := exec.LookPath(name); err != nil {
		t.Skip("needs", name)
	}
}

func repositoryFile(t *testing.T, name string) string {
	root, err := simtest.Root()
	simtest.Check(t, err)
	data, err := os.ReadFile(filepath.Join(root, name))
	simtest.Check(t, err)
	return string(data)
}

func TestUnitsAreValidAndHardened(t *testing.T) {
	t.Parallel()
	needProgram(t, "systemd-analyze")
	n := newNode(t)
	n.Write("gpud.service", strings.ReplaceAll(repositoryFile(t, "systemd/gpud.service"), "/usr/bin/gpud", simtest.Binary()))
	n.Write("gpud.socket", repositoryFile(t, "systemd/gpud.socket"))
	analyze := func(args ...string) string {
		out, err := exec.Command("systemd-analyze", append(args, n.Path("gpud.service"))...).CombinedOutput()
		if err != nil || strings.Contains(string(out), n.Dir) { // a line that systemd ignores is only named
			t.Errorf("systemd-analyze %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	analyze("verify", "--recursive-errors=yes", n.Path("gpud.socket"))
	simtest.Holds(t, analyze("security", "--offline=true", "--threshold=40"),
		"cannot allocate Internet sockets", "blocks all IP address ranges", "may change file ownership")

	n.Write("gpud.service.d/metrics.conf", repositoryFile(t, "systemd/metrics.conf"))
	analyze("verify", "--recursive-errors=yes")
	simtest.Holds(t, analyze("security", "--offline=true", "--threshold=45"),
		"may allocate Internet sockets", "may allocate local sockets", "cannot allocate packet sockets", "allow list with non-localhost entries")
}

func TestActivationReadinessAndWatchdogWithTheDriverHung(t *testing.T) {
	t.Parallel()
	needProgram(t, "systemd-socket-activate")
	n := newNode(t, "call nvmlInit_v2 hang")
	systemd, err := net.ListenPacket("unixgram", n.Path("notify"))
	simtest.Check(t, err)
	defer func() { _ = systemd.Close() }()
	args := []string{"-l", n.Socket()}
	for _, variable := range append(n.Env, "NOTIFY_SOCKET="+n.Path("notify"), "WATCHDOG_USEC=1500000") {
		args = append(args, "-E", variable)
	}
	n.Daemon = n.Start("systemd-socket-activate", append(args, simtest.Binary(), "serve")...)
	n.AwaitState(api.DaemonStarting)

	simtest.Check(t, systemd.SetDeadline(time.Now().Add(time.Minute)))
	receive := func() string {
		message := make([]byte, 256)
		size, _, err := systemd.ReadFrom(message)
		simtest.Check(t, err)
		return string(message[:size])
	}
	for _, want := range []string{"READY=1", "WATCHDOG=1", "WATCHDOG=1", "WATCHDOG=1"} {
		simtest.Equal(t, "notification", receive(), want)
	}
	n.StopDaemon(syscall.SIGTERM)
	for message := receive(); message != "STOPPING=1"; message = receive() {
		simtest.Equal(t, "notification", message, "WATCHDOG=1")
	}
	if _, err := os.Stat(n.Socket()); err != nil {
		t.Error("the socket is systemd's, and must stay:", err)
	}
}

func TestJournalGetsPrioritiesAndJSON(t *testing.T) {
	t.Parallel()
	n := newNode(t, "call nvmlInit_v2 return=9")
	n.Start("sh", "-c", `JOURNAL_STREAM=$(stat -c %d:%i sh.log) exec gpud serve`)
	simtest.Eventually(n.T, "the warning is logged", func() bool {
		return strings.Contains(n.Read("sh.log"), "\n"+`<4>{"level":"warn","message":"cannot read the GPUs","code":"no_driver"`)
	})
}

// The unit restarts the daemon unless it exits 2.
func TestTheWatchdogsSignalIsNotTakenForWrongSettings(t *testing.T) {
	t.Parallel()
	n := serving(t)
	simtest.Check(t, unix.Prlimit(n.Daemon.Process.Pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil))
	simtest.Check(t, n.Daemon.Process.Signal(unix.SIGABRT))
	_ = n.Daemon.Wait()
	simtest.Holds(t, n.Daemon.ProcessState.String(), "signal: aborted")
}
