package endurance

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

var damages = flag.Int("damages", 10, "how many damaged histories the daemon is started on")

// A disk is a small tmpfs in a mount namespace of its own, which holds the machine's state.
type disk struct {
	*simtest.Node
	holder int
	dir    string
}

func smallDisk(n *simtest.Node) disk {
	holder := exec.CommandContext(n.T.Context(), "unshare", "--mount", "sh", "-c",
		`mkdir disk && mount -t tmpfs -o size=1m gpud disk && echo mounted && exec sleep 1h`)
	holder.Dir = n.Dir
	out, err := holder.StdoutPipe()
	simtest.Check(n.T, err)
	n.Background(holder)
	if !bufio.NewScanner(out).Scan() {
		n.T.Skip("needs the right to mount")
	}
	d := disk{n, holder.Process.Pid, fmt.Sprint("/proc/", holder.Process.Pid, "/cwd/disk")}
	n.Env = append(n.Env, "GPUD_STATE_DIR="+d.dir)
	return d
}

func (d disk) remount(mode string) {
	if out, err := exec.Command("nsenter", "--mount", "--target", fmt.Sprint(d.holder), "mount", "-o", "remount,"+mode, d.Path("disk")).CombinedOutput(); err != nil {
		d.T.Fatalf("%v\n%s", err, out)
	}
}

func (d disk) fill() (empty func()) {
	if err := os.WriteFile(d.dir+"/filler", make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.T.Fatal("the disk is not full: ", err)
	}
	return func() { simtest.Check(d.T, os.Remove(d.dir+"/filler")) }
}

// checkRecovery demands that health goes on and admits the trouble, and that nothing is lost once that is fixed.
func checkRecovery(n *simtest.Node, trouble string, fix func()) {
	n.T.Helper()
	for i := range 100 { // more than the file has room for
		n.Printk(simtest.Xid(0, firstXid+i))
	}
	n.Printk(simtest.Xid(0, 48))
	simtest.Eventually(n.T, "the Xids show", func() bool { return slices.Contains(standing(n.Health()), "xid_48") })
	n.Record(reportOf(n, api.Unhealthy))
	awaitNote(n, trouble)
	n.Expect(1, "in memory only", "status")
	fix()
	awaitNote(n, "")
	survivesAKill(n)
}

func survivesAKill(n *simtest.Node) {
	n.T.Helper()
	findings, events := standing(n.Health()), n.Events()
	n.StopDaemon(syscall.SIGKILL)
	n.Serve()
	awaitCodes(n, api.Unhealthy, findings...)
	if kept := n.Events(); !reflect.DeepEqual(kept, events) {
		n.T.Errorf("%d events became %d others", len(events), len(kept))
	}
}

func TestDiskFillsUp(t *testing.T) {
	t.Parallel()
	d := smallDisk(newNode(t, "gpus 1"))
	d.Serve()
	empty := d.fill()
	checkRecovery(d.Node, "no space left", func() {
		awaitNote(d.Node, "the flight recorder cannot write")
		empty()
	})
	d.Expect(1, "Xid 48", "why")
}

func TestDiskIsFullFromTheStart(t *testing.T) {
	t.Parallel()
	d := smallDisk(newNode(t, "gpus 1"))
	empty := d.fill()
	d.Serve()
	checkRecovery(d.Node, "no space left", empty)
}

func TestReadOnlyDiskStillGivesItsFindings(t *testing.T) {
	t.Parallel()
	d := smallDisk(newNode(t, "gpus 1"))
	d.Serve()
	d.Record(reportOf(d.Node, api.Unhealthy))
	d.StopDaemon(syscall.SIGTERM)
	d.remount("ro")
	d.Serve()
	simtest.Equal(t, "the findings", fmt.Sprint(standing(d.Health())), "[wrong_result]")
	checkRecovery(d.Node, "read-only file system", func() { d.remount("rw") })
}

func TestHistoryLostUnderTheDaemonIsWrittenAgain(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	n.Serve()
	for _, lose := range []func() error{
		func() error { return os.Truncate(n.Path("state/history.db"), 0) },
		func() error { return os.Truncate(n.Path("state/history.db"), 10000) },
		func() error { return os.RemoveAll(n.Path("state")) },
	} {
		simtest.Check(t, lose())
		n.Record(reportOf(n, api.Unhealthy))
		survivesAKill(n)
	}
}

func TestDamagedHistoryIsWholeOrSetAside(t *testing.T) {
	t.Parallel()
	n, random := newNode(t, "gpus 1"), seeded()
	n.Serve()
	for range 40 {
		n.Record(reportOf(n, api.Unhealthy))
	}
	report, events := reportOf(n, api.Healthy), n.Events()
	n.Record(report) // with its newest root page damaged, bbolt goes back by one write, as after a loss of power
	n.StopDaemon(syscall.SIGTERM)
	sound, setAside := n.Read("state/history.db"), 0
	used := len(strings.TrimRight(sound, "\x00"))

	for i := range *damages {
		data, at := []byte(sound), random.IntN(used)
		if i%2 == 0 {
			data = data[:min(at, i*used)] // the first is empty
		} else {
			for j := range min(1<<random.IntN(13), used-at) {
				data[at+j] ^= byte(1 + random.IntN(255))
			}
		}
		simtest.Check(t, os.RemoveAll(n.Path("state")))
		n.Write("state/history.db", string(data))
		n.Serve()
		h, kept := n.Health(), n.Events()
		if aside, _ := filepath.Glob(n.Path("state/*.damaged-*")); len(aside) == 1 {
			simtest.Holds(t, strings.Join(h.Notes, " "), "is set aside")
			simtest.Equal(t, "the file is kept", n.Read("state/"+filepath.Base(aside[0])) == string(data), true)
			setAside++
		} else if len(kept) < len(events) || !reflect.DeepEqual(kept[:len(events)], events) || h.Verdict != api.Unhealthy {
			t.Fatalf("damage %d, at byte %d, changed the history: %s, with the notes %q", i, at, h.Verdict, h.Notes)
		}
		n.Record(report)
		simtest.Equal(t, "a failure to write", strings.Contains(fmt.Sprint(n.Health().Notes), "in memory only"), false)
		n.StopDaemon(syscall.SIGKILL)
	}
	t.Logf("%d damaged files: %d were set aside, and the others had lost nothing in use", *damages, setAside)
}
