package lease_test

import (
	"os"
	"testing"
)

func TestLeasesBindOtherUsers(t *testing.T) {
	m := newMachine(t, 2)
	ann, bob := m.as(60001), m.as(60002)
	first := ann.shell("sh", `umask 077; exec gpud run -- sh -c 'echo "$CUDA_VISIBLE_DEVICES"; exec cat'`)
	first.gets(0)
	bob.hold().gets(1)
	bob.ask().exits(125, "user 60001", "user 60002")
	waiter := bob.queue()
	first.finish()
	waiter.gets(0)
}

func TestStrayFilesDoNoHarm(t *testing.T) {
	m := newMachine(t, 1)
	m.Write("precious", "intact")
	m.hold().finish()
	m.must(m.shell("sh", `cd lock && for name in *; do rm "$name" && ln -s ../precious "$name"; done &&
		mkfifo pipe.lease && mkdir directory.lease && ln -s /dev/zero zero.lease && ln -s ../absent absent.lease && echo '{' >half.lease`).exits(0))
	m.hold().gets(0)
	if _, err := os.Stat(m.Path("absent")); err == nil || m.Read("precious") != "intact" {
		t.Error("a link was written through")
	}
}

func TestAnotherUsersLinkIsNoLockDirectory(t *testing.T) {
	m := newMachine(t, 1)
	m.must(m.as(60001).shell("sh", "ln -s public lock").exits(0))
	m.ask().exits(125, "GPUD_LOCK_DIR", "another user")
}

func TestUnusableDirectory(t *testing.T) {
	m := newMachine(t, 1)
	m.Write("lock", "a file")
	m.ask().exits(125, "GPUD_LOCK_DIR")
	m.gpud("selftest", "--only", "kldiv").exits(0, "No lease was taken", "GPUD_LOCK_DIR")
	m.gpud("select").exits(0, uuid(0), "GPUD_LOCK_DIR")
}

func TestALockedDirectoryDoesNotStopATest(t *testing.T) {
	m := newMachine(t, 1)
	m.shell("sh", "mkdir lock && exec 9<lock && flock 9 && echo locked && exec cat").granted()
	m.selftest("--timeout", "16s").exits(0, "1 passed", "kept it locked")
}
