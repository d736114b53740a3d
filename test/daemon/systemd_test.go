package daemon

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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
	needProgram(t, "systemd-analyze")
	m := newMachine(t)
	m.Write("gpud.service", strings.ReplaceAll(repositoryFile(t, "systemd/gpud.service"), "/usr/bin/gpud", simtest.Binary()))
	m.Write("gpud.socket", repositoryFile(t, "systemd/gpud.socket"))
	analyze := func(args ...string) string {
		out, err := exec.Command("systemd-analyze", append(args, m.Path("gpud.service"))...).CombinedOutput()
		if err != nil || strings.Contains(string(out), m.Dir) { // a line that systemd ignores is only named
			t.Errorf("systemd-analyze %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	analyze("verify", "--recursive-errors=yes", m.Path("gpud.socket"))
	simtest.Holds(t, analyze("security", "--offline=true", "--threshold=40"), "cannot allocate Internet sockets", "blocks all IP address ranges")

	m.Write("gpud.service.d/metrics.conf", repositoryFile(t, "systemd/metrics.conf"))
	analyze("verify", "--recursive-errors=yes")
	simtest.Holds(t, analyze("security", "--offline=true", "--threshold=45"),
		"may allocate Internet sockets", "may allocate local sockets", "cannot allocate packet sockets", "allow list with non-localhost entries")
}

func TestActivationReadinessAndWatchdogWithTheDriverHung(t *testing.T) {
	needProgram(t, "systemd-socket-activate")
	m := newMachine(t, "call nvmlInit_v2 hang")
	systemd, err := net.ListenPacket("unixgram", m.Path("notify"))
	simtest.Check(t, err)
	defer func() { _ = systemd.Close() }()
	args := []string{"-l", m.socket}
	for _, variable := range append(m.Env, "NOTIFY_SOCKET="+m.Path("notify"), "WATCHDOG_USEC=1500000") {
		args = append(args, "-E", variable)
	}
	m.daemon = m.Start("systemd-socket-activate", append(args, simtest.Binary(), "serve")...)
	m.await(api.DaemonStarting)

	simtest.Check(t, systemd.SetDeadline(time.Now().Add(time.Minute)))
	hear := func() string {
		message := make([]byte, 256)
		n, _, err := systemd.ReadFrom(message)
		simtest.Check(t, err)
		return string(message[:n])
	}
	for _, want := range []string{"READY=1", "WATCHDOG=1", "WATCHDOG=1", "WATCHDOG=1"} {
		simtest.Equal(t, "notification", hear(), want)
	}
	m.stop()
	for message := hear(); message != "STOPPING=1"; message = hear() {
		simtest.Equal(t, "notification", message, "WATCHDOG=1")
	}
	if _, err := os.Stat(m.socket); err != nil {
		t.Error("the socket is systemd's, and must stay:", err)
	}
}

func TestJournalGetsPrioritiesAndJSON(t *testing.T) {
	m := newMachine(t, "call nvmlInit_v2 return=9")
	m.Start("sh", "-c", `JOURNAL_STREAM=$(stat -c %d:%i sh.log) exec gpud serve`)
	simtest.Eventually(m.t, "the warning is logged", func() bool {
		return strings.Contains(m.Read("sh.log"), "\n"+`<4>{"level":"warn","message":"cannot read the GPUs","code":"no_driver"`)
	})
}

// The unit restarts the daemon unless it exits 2.
func TestTheWatchdogsSignalIsNotTakenForWrongSettings(t *testing.T) {
	m := serving(t)
	simtest.Check(t, unix.Prlimit(m.daemon.Process.Pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil))
	simtest.Check(t, m.daemon.Process.Signal(unix.SIGABRT))
	_ = m.daemon.Wait()
	simtest.Holds(t, m.daemon.ProcessState.String(), "signal: aborted")
}
