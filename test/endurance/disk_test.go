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
	*machine
	holder int
	dir    string
}

func (m *machine) smallDisk() disk {
	holder := exec.CommandContext(m.t.Context(), "unshare", "--mount", "sh", "-c",
		`mkdir disk && mount -t tmpfs -o size=1m gpud disk && echo mounted && exec sleep 1h`)
	holder.Dir = m.Dir
	out, err := holder.StdoutPipe()
	simtest.Check(m.t, err)
	if m.Background(holder); !bufio.NewScanner(out).Scan() {
		m.t.Skip("needs the right to mount")
	}
	d := disk{m, holder.Process.Pid, fmt.Sprint("/proc/", holder.Process.Pid, "/cwd/disk")}
	m.Env = append(m.Env, "GPUD_STATE_DIR="+d.dir)
	return d
}

func (d disk) remount(mode string) {
	if out, err := exec.Command("nsenter", "--mount", "--target", fmt.Sprint(d.holder), "mount", "-o", "remount,"+mode, d.Path("disk")).CombinedOutput(); err != nil {
		d.t.Fatalf("%v\n%s", err, out)
	}
}

func (d disk) fill() (empty func()) {
	if err := os.WriteFile(d.dir+"/filler", make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal("the disk is not full: ", err)
	}
	return func() { simtest.Check(d.t, os.Remove(d.dir+"/filler")) }
}

// rideOut demands that health goes on and admits the trouble, and that nothing is lost once that is mended.
func (m *machine) rideOut(trouble string, mend func()) {
	m.t.Helper()
	for i := range 100 { // more than the file has room for
		m.Printk(simtest.Xid(0, firstXid+i))
	}
	m.Printk(simtest.Xid(0, 48))
	simtest.Eventually(m.t, "the Xids show", func() bool { return slices.Contains(standing(m.health()), "xid_48") })
	m.record(m.report(api.Unhealthy))
	m.awaitNote(trouble)
	m.Expect(1, "in memory only", "status")
	mend()
	m.awaitNote("")
	m.survivesAKill()
}

func (m *machine) survivesAKill() {
	m.t.Helper()
	findings, events := standing(m.health()), m.events()
	m.end(syscall.SIGKILL)
	m.serve()
	m.await(api.Unhealthy, findings...)
	if kept := m.events(); !reflect.DeepEqual(kept, events) {
		m.t.Errorf("%d events became %d others", len(events), len(kept))
	}
}

func TestDiskFillsUp(t *testing.T) {
	d := newMachine(t, "gpus 1").smallDisk()
	d.serve()
	d.rideOut("no space left", d.fill())
}

func TestDiskIsFullFromTheStart(t *testing.T) {
	d := newMachine(t, "gpus 1").smallDisk()
	empty := d.fill()
	d.serve()
	d.rideOut("no space left", empty)
}

func TestReadOnlyDiskStillGivesItsFindings(t *testing.T) {
	d := newMachine(t, "gpus 1").smallDisk()
	d.serve()
	d.record(d.report(api.Unhealthy))
	d.end(syscall.SIGTERM)
	d.remount("ro")
	d.serve()
	simtest.Equal(t, "the findings", fmt.Sprint(standing(d.health())), "[wrong_result]")
	d.rideOut("read-only file system", func() { d.remount("rw") })
}

func TestHistoryLostUnderTheDaemonIsWrittenAgain(t *testing.T) {
	m := newMachine(t, "gpus 1")
	m.serve()
	for _, lose := range []func() error{
		func() error { return os.Truncate(m.Path("state/history.db"), 0) },
		func() error { return os.Truncate(m.Path("state/history.db"), 10000) },
		func() error { return os.RemoveAll(m.Path("state")) },
	} {
		simtest.Check(t, lose())
		m.record(m.report(api.Unhealthy))
		m.survivesAKill()
	}
}

func TestDamagedHistoryIsWholeOrSetAside(t *testing.T) {
	m, random := newMachine(t, "gpus 1"), seeded()
	m.serve()
	for range 40 {
		m.record(m.report(api.Unhealthy))
	}
	report, events := m.report(api.Healthy), m.events()
	m.record(report) // with its newest root page damaged, bbolt goes back by one write, as after a loss of power
	m.end(syscall.SIGTERM)
	sound, setAside := m.Read("state/history.db"), 0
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
		simtest.Check(t, os.RemoveAll(m.Path("state")))
		m.Write("state/history.db", string(data))
		m.serve()
		h, kept := m.health(), m.events()
		if aside, _ := filepath.Glob(m.Path("state/*.damaged-*")); len(aside) == 1 {
			simtest.Holds(t, strings.Join(h.Notes, " "), "is set aside")
			simtest.Equal(t, "the file is kept", m.Read("state/"+filepath.Base(aside[0])) == string(data), true)
			setAside++
		} else if len(kept) < len(events) || !reflect.DeepEqual(kept[:len(events)], events) || h.Verdict != api.Unhealthy {
			t.Fatalf("damage %d, at byte %d, changed the history: %s, with the notes %q", i, at, h.Verdict, h.Notes)
		}
		m.record(report)
		simtest.Equal(t, "a failure to write", strings.Contains(fmt.Sprint(m.health().Notes), "in memory only"), false)
		m.end(syscall.SIGKILL)
	}
	t.Logf("%d damaged files: %d were set aside, and the others had lost nothing in use", *damages, setAside)
}
