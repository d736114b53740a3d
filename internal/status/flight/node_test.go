package flight

import (
	"fmt"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/simtest"
)

var epoch = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

// A node plays the daemon, with a clock of its own.
type node struct {
	t     testing.TB
	dir   string
	now   time.Time
	gpus  []sensor.Card
	steps int
	collector
	*writer
}

func newNode(t testing.TB, cards int) *node {
	t.Setenv("GPUD_HOST_ROOT", t.TempDir())
	n := &node{t: t, dir: t.TempDir(), now: epoch}
	for i := range cards {
		id := api.Identity{
			Index: i, UUID: api.UUID(fmt.Sprintf("GPU-%08x-d0e1-4c2b-9f3a-5e1b7c0d0000", uint32(i+1)*2654435761)), Name: api.Some("NVIDIA H100 80GB HBM3"),
			PCI: api.Some(simtest.Slot(i) + ".0"), Serial: api.Some(fmt.Sprint(1650923000000 + 7919*i)), VBIOS: api.Some("96.00.74.00.01"), DriverVersion: api.Some("580.65.06"),
		}
		n.gpus = append(n.gpus, sensor.Card{GPU: api.GPU{Identity: id}, Sample: api.Sample{Processes: api.Some([]api.Process{})}})
	}
	n.restart("first")
	t.Cleanup(func() { n.close() })
	return n
}

// restart abandons the open files, as a killed daemon does.
func (n *node) restart(bootID string) {
	n.collector = collector{start: n.now, devices: map[api.UUID]*device{}}
	n.writer = newWriter(Dir(n.dir), bootID)
}

// poll takes a sample, 2 s after the last.
func (n *node) poll() {
	n.t.Helper()
	n.now = n.now.Add(2 * time.Second)
	for i := range n.gpus {
		n.gpus[i].Sample.Time = n.now
	}
	if changed := n.add(sensor.ReadingsOf(n.gpus), n.now); changed != nil {
		simtest.Check(n.t, n.write(&batch{processes: changed}, n.now))
	}
}

// run records so many steps, and calls change before each sample.
func (n *node) run(steps int, change func()) {
	n.t.Helper()
	for range steps {
		for range 5 {
			if change != nil {
				change()
			}
			n.poll()
		}
		n.steps++
		b := batch{intervals: []Interval{n.cut(n.now)}, mustSync: n.steps%stepsPerSync == 0}
		if b.mustSync {
			b.processes = n.present(n.now.Add(-SyncEvery))
		}
		simtest.Check(n.t, n.write(&b, n.now))
	}
}

// skip moves the clock between two intervals.
func (n *node) skip(by time.Duration) {
	n.now = n.now.Add(by)
	n.start = n.now
}

func (n *node) recorded() ([]Interval, Gaps) {
	r := Open(n.dir)
	return r.Intervals(time.Time{}, epoch.AddDate(100, 0, 0)), r.Gaps
}

func (n *node) files(k kind) (found []file) {
	all, err := listFiles(Dir(n.dir))
	simtest.Check(n.t, err)
	for _, f := range all {
		if f.kind == k {
			found = append(found, f)
		}
	}
	return found
}
