package simtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// NeedRoot skips the test unless root runs it.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

// AdmitOthers lets other users reach the node's socket. It skips the test unless root runs it.
func (n *Node) AdmitOthers() {
	n.T.Helper()
	NeedRoot(n.T)
	Check(n.T, os.Chmod(n.Dir, 0o755))
}

// As returns the same node for another user, who is in these groups. It skips the test unless root runs it.
func (n *Node) As(uid uint32, groups ...uint32) *Node {
	n.T.Helper()
	// The user may not be able to reach the checkout, and so gets copies of gpud and the driver.
	public := n.Path("public")
	if _, err := os.Stat(public); err != nil {
		n.AdmitOthers()
		const script = `mkdir "$0" && cp "$1" "$LD_LIBRARY_PATH"/*.so.1 "$0" && chmod -R a+rX "$0"`
		Check(n.T, exec.Command("sh", "-c", script, public, Binary()).Run())
	}
	other := n.With("LD_LIBRARY_PATH="+public, "PATH="+public+":/usr/bin:/bin")
	other.binary = filepath.Join(public, "gpud")
	other.user = &syscall.Credential{Uid: uid, Gid: uid, Groups: groups}
	return other
}

// AnotherUser returns a way to run gpud [Node.As] some user, over the scenario in
// the file "theirs". That gives all that gpud printed.
func (n *Node) AnotherUser(groups ...uint32) func(args ...string) string {
	n.T.Helper()
	user := n.As(4000, groups...).With("GPUD_SIM_SCENARIO=" + n.Path("theirs"))
	return func(args ...string) string {
		r := user.Run(args...)
		return r.Stdout + r.Stderr
	}
}
