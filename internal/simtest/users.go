package simtest

import (
	"os"
	"slices"
	"syscall"
)

// AdmitOthers lets other users reach the node's socket. It skips the test unless root runs it.
func (n *Node) AdmitOthers() {
	n.t.Helper()
	if os.Geteuid() != 0 {
		n.t.Skip("needs root, to run as another user")
	}
	Check(n.t, os.Chmod(n.Dir, 0o755))
}

// AnotherUser returns a way to run gpud as a user who is in these groups, over the
// scenario in the file "theirs". That gives all that gpud printed.
func (n *Node) AnotherUser(groups ...uint32) func(args ...string) string {
	n.t.Helper()
	n.AdmitOthers()
	// They may not be able to reach the checkout, so they get copies of gpud and the driver.
	binary, err := os.ReadFile(Binary())
	Check(n.t, err)
	syscall.ForkLock.Lock() // a fork that inherits the open file would make it unfit to run
	err = os.WriteFile(n.Path("gpud"), binary, 0o755)
	syscall.ForkLock.Unlock()
	Check(n.t, err)
	n.RemoveSymbols()
	return func(args ...string) string {
		cmd := n.Command(args...)
		cmd.Env = append(slices.Clone(cmd.Env), "GPUD_SIM_SCENARIO="+n.Path("theirs"))
		cmd.Path, cmd.SysProcAttr = n.Path("gpud"), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4000, Gid: 4000, Groups: groups}}
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
}
