package simtest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/client"
)

// Node is a simulated machine on which a test runs the real gpud binary. Every path
// that gpud would use on a real one lies in the test's own directory.
type Node struct {
	T testing.TB
	// Dir holds the scenario, the call log, the host root and gpud's own files.
	Dir string
	// Env is the environment of each command. Later entries win.
	Env []string
	// Sequence numbers the next record in the kernel log.
	Sequence int
	// BaseScenario comes before the lines of each scenario. At first it only turns on the log of calls.
	BaseScenario []string
	// Daemon is the one that was started last.
	Daemon *exec.Cmd

	binary string
	user   *syscall.Credential
	client *client.Client
}

// NewNode returns a node with the given scenario: by default, four healthy GPUs.
func NewNode(t testing.TB, scenario ...string) *Node {
	t.Helper()
	// Not t.TempDir, whose names are too long for a socket's path.
	dir, err := os.MkdirTemp("", "gpud")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	n := &Node{T: t, Dir: dir, Env: Environment(dir), binary: Binary()}
	// Tests fill every core already, and a second thread would mostly spin. Benchmarks and "make race" keep theirs.
	if _, isTest := t.(*testing.T); isTest && os.Getenv("GORACE") == "" {
		n.Env = append(n.Env, "GOMAXPROCS=1")
	}
	n.client = n.NewClient()
	n.BaseScenario = []string{"node log=" + n.Path("calls")}
	n.Write("gpud.toml", "")
	n.Write("host/dev/kmsg", "")
	n.SetScenario(scenario...)
	return n
}

// Booted returns a node that has a boot id, and whose daemon would poll often.
func Booted(t testing.TB, scenario ...string) *Node {
	t.Helper()
	n := NewNode(t, scenario...)
	n.Configure()
	n.Boot("first")
	return n
}

// With returns the same node, as seen with more variables.
func (n *Node) With(env ...string) *Node {
	other := *n
	other.Env = slices.Concat(n.Env, env)
	return &other
}

// Using returns the same node, with another gpud.
func (n *Node) Using(binary string) *Node {
	other := *n
	other.binary = binary
	return &other
}

// Environment returns the variables that confine gpud to dir and to the simulator.
func Environment(dir string) []string {
	env := []string{
		"PATH=" + filepath.Dir(Binary()) + ":" + os.Getenv("PATH"),
		"LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH"),
		"GPUD_SIM_SCENARIO=" + filepath.Join(dir, "scenario"),
		"GPUD_HOST_ROOT=" + filepath.Join(dir, "host"),
		"GPUD_SOCKET=" + filepath.Join(dir, "gpud.sock"),
		"GPUD_STATE_DIR=" + filepath.Join(dir, "state"),
		"GPUD_LOCK_DIR=" + filepath.Join(dir, "lock"),
		"GPUD_CONFIG=" + filepath.Join(dir, "gpud.toml"),
		"GPUD_SELFTEST_INTERVAL=off", // a daemon's own tests would make driver calls, and take leases, behind a test's back
	}
	if options := os.Getenv("GORACE"); options != "" { // from make race
		env = append(env, "GORACE="+options)
	}
	return env
}

// Path returns the path of a file under Dir.
func (n *Node) Path(name string) string {
	return filepath.Join(n.Dir, name)
}

// Read returns a file under Dir, or nothing if there is none.
func (n *Node) Read(name string) string {
	text, _ := os.ReadFile(n.Path(name))
	return string(text)
}

// Write puts a file under Dir in one step, so that no reader sees half of it.
func (n *Node) Write(name, content string) {
	n.T.Helper()
	path := n.Path(name)
	if err := errors.Join(
		os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path+".new", []byte(content), 0o644), os.Rename(path+".new", path),
	); err != nil {
		n.T.Fatal(err)
	}
}

// AppendTo opens a file under Dir for writing, until the test ends.
func (n *Node) AppendTo(name string) *os.File {
	n.T.Helper()
	file, err := os.OpenFile(n.Path(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	Check(n.T, err)
	n.T.Cleanup(func() { _ = file.Close() })
	return file
}

// Configure replaces the settings with a short poll interval and these lines.
func (n *Node) Configure(lines ...string) {
	n.T.Helper()
	n.Write("gpud.toml", "poll_interval = '100ms'\n"+strings.Join(lines, "\n"))
}

// SetScenario replaces the scenario, which running processes notice at their next call.
func (n *Node) SetScenario(lines ...string) {
	n.T.Helper()
	n.Write("scenario", strings.Join(slices.Concat(n.BaseScenario, lines), "\n")+"\n")
}

// Calls returns the logged driver calls that start with prefix, such as "cuInit gpu=2".
func (n *Node) Calls(prefix string) (calls []string) {
	for line := range strings.Lines(n.Read("calls")) {
		if strings.HasPrefix(line, prefix) {
			calls = append(calls, strings.TrimSpace(line))
		}
	}
	return calls
}

// AwaitCall waits for a logged driver call that starts with prefix, and returns the first process that made it.
func (n *Node) AwaitCall(prefix string) (pid int) {
	n.T.Helper()
	Eventually(n.T, prefix+" is called", func() bool { return len(n.Calls(prefix)) > 0 })
	_, id, _ := strings.Cut(n.Calls(prefix)[0], "pid=")
	_, err := fmt.Sscan(id, &pid)
	Check(n.T, err)
	return pid
}

// RemoveSymbols gives the node a driver that lacks these functions.
func (n *Node) RemoveSymbols(names ...string) {
	n.T.Helper()
	for _, library := range []string{"libcuda.so.1", "libnvidia-ml.so.1"} {
		image, err := os.ReadFile(filepath.Join(os.Getenv("LD_LIBRARY_PATH"), library))
		if err != nil {
			n.T.Fatal(err)
		}
		for _, name := range names {
			image = bytes.ReplaceAll(image, []byte("\x00"+name+"\x00"), []byte("\x00_"+name[1:]+"\x00"))
		}
		n.Write("lib/"+library, string(image))
	}
	n.Env = append(n.Env, "LD_LIBRARY_PATH="+n.Path("lib"))
}
