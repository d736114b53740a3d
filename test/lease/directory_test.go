package lease_test

import (
	"os"
	"testing"
)

func TestLeasesBindOtherUsers(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	ann, bob := asUser(n, 60001), asUser(n, 60002)
	first := ann.ShellJob("sh", `umask 077; exec gpud run -- sh -c 'echo "$CUDA_VISIBLE_DEVICES"; exec cat'`)
	gets(first, 0)
	gets(hold(bob), 1)
	startRun(bob).Exits(125, "user 60001", "user 60002")
	waiter := queue(bob)
	first.Finish()
	gets(waiter, 0)
}

func TestStrayFilesDoNoHarm(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.Write("precious", "intact")
	hold(n).Finish()
	n.ShellJob("sh", `cd lock && for name in *; do rm "$name" && ln -s ../precious "$name"; done &&
		mkfifo pipe.lease && mkdir directory.lease && ln -s /dev/zero zero.lease && ln -s ../absent absent.lease && echo '{' >half.lease`).Exits(0)
	gets(hold(n), 0)
	if _, err := os.Stat(n.Path("absent")); err == nil || n.Read("precious") != "intact" {
		t.Error("a link was written through")
	}
}

func TestAnotherUsersLinkIsNoLockDirectory(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	asUser(n, 60001).ShellJob("sh", "ln -s public lock").Exits(0)
	startRun(n).Exits(125, "GPUD_LOCK_DIR", "another user")
}

func TestUnusableDirectory(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.Write("lock", "a file")
	startRun(n).Exits(125, "GPUD_LOCK_DIR")
	n.Job("selftest", "--only", "kldiv").Exits(0, "No lease was taken", "GPUD_LOCK_DIR")
	n.Job("select").Exits(0, uuid(0), "GPUD_LOCK_DIR")
}

func TestALockedDirectoryDoesNotStopATest(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.ShellJob("sh", "mkdir lock && exec 9<lock && flock 9 && echo locked && exec cat").FirstLine()
	startSelftest(n, "--timeout", "16s").Exits(0, "1 passed", "kept it locked")
}
