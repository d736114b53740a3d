package endurance

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

var kills = flag.Int("kills", 8, "how often the daemon is killed while it records")

// told is what one daemon said before it was killed. Each Xid, report and acknowledgement is unlike any other.
type told struct {
	streamed, listed []api.Event
	shown            []string
	// recorded holds the seeds of reports, and cleared the notes of acknowledgements by the findings' codes.
	recorded []uint64
	cleared  map[string]string
}

// Xids from this number on are unknown, and so each raises a warning of its own.
const firstXid = 1000

func TestKilledDaemonKeepsWhatItTold(t *testing.T) {
	t.Parallel()
	n, random := newNode(t, "gpus 1"), seeded()
	n.Serve()
	report := reportOf(n, api.Healthy)
	var reports, acks int
	for kill := range *kills {
		firstNew := n.Sequence
		said := killWhileBusy(n, time.Duration(random.Int64N(int64(100*time.Millisecond))), &report)
		if kill%4 == 0 { // and again, about when it puts its new file in place
			n.StartDaemon()
			time.Sleep(time.Duration(random.Int64N(int64(60 * time.Millisecond))))
			n.StopDaemon(syscall.SIGKILL)
		}
		n.Serve()
		checkKept(n, said, firstNew)
		if t.Failed() {
			t.Fatal("after kill ", kill+1)
		}
		reports, acks = reports+len(said.recorded), acks+len(said.cleared)
	}
	t.Logf("%d kills, among %d Xids, %d answered reports and %d answered acknowledgements of findings", *kills, n.Sequence, reports, acks)
}

// killWhileBusy kills the daemon this long after it has answered its first acknowledgement.
func killWhileBusy(n *simtest.Node, after time.Duration, report *api.Report) (said told) {
	ctx, underWay := n.T.Context(), make(chan struct{})
	begin := sync.OnceFunc(func() { close(underWay) })
	var clients sync.WaitGroup
	repeat := func(call func() error) {
		clients.Go(func() {
			for call() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			begin()
		})
	}
	said.cleared = map[string]string{}
	repeat(func() error {
		return n.Client().FollowEvents(ctx, time.Time{}, func(e api.Event) error {
			said.streamed = append(said.streamed, e)
			return nil
		})
	})
	repeat(func() error {
		all, err := n.Client().Events(ctx, time.Time{})
		if err == nil {
			said.listed = all.Events
		}
		return err
	})
	repeat(func() error {
		h, err := n.Client().Health(ctx)
		said.shown = append(said.shown, standing(h)...)
		n.Printk(simtest.Xid(0, firstXid+n.Sequence))
		return err
	})
	repeat(func() error {
		report.Seed++
		receipt, err := n.Client().Record(ctx, *report)
		if receipt.Recorded {
			said.recorded = append(said.recorded, report.Seed)
		}
		return err
	})
	repeat(func() error {
		note := time.Now().Format(time.RFC3339Nano)
		answer, err := n.Client().Ack(ctx, api.AckRequest{All: true, Note: note})
		for _, f := range answer.Cleared {
			said.cleared[f.Code] = note
			begin()
		}
		return err
	})
	<-underWay
	time.Sleep(after)
	n.StopDaemon(syscall.SIGKILL)
	clients.Wait()
	return said
}

func checkKept(n *simtest.Node, said told, firstNew int) {
	simtest.Eventually(n.T, "the log has been read", func() bool {
		return slices.ContainsFunc(n.Events(), func(e api.Event) bool { return e.Xid.Value == firstXid+n.Sequence-1 })
	})
	h, kept := n.Health(), n.Events()
	simtest.Equal(n.T, "the notes", strings.Join(h.Notes, " "), "")
	stored, err := json.Marshal(kept)
	simtest.Check(n.T, err)
	isFull := len(stored) > 1<<20-4<<10 // past 1 MiB, the oldest go
	for _, events := range [][]api.Event{said.streamed, said.listed} {
		for isFull && len(events) > 0 && !reflect.DeepEqual(events[0], kept[0]) {
			events = events[1:]
		}
		if len(events) > len(kept) || len(events) > 0 && !reflect.DeepEqual(events, kept[:len(events)]) {
			n.T.Errorf("the %d events that were told do not begin the %d that were kept", len(events), len(kept))
		}
	}
	times := func(kind api.EventKind, code, ending string) (count int) {
		for _, e := range kept {
			if e.Kind == kind && (e.Code == code || fmt.Sprint("xid_", e.Xid.Value) == code) && strings.HasSuffix(e.Message, ending) {
				count += e.Count
			}
		}
		return count
	}
	for i := firstNew; i < n.Sequence; i++ {
		code := fmt.Sprint("xid_", firstXid+i)
		simtest.Equal(n.T, "events of "+code, times(api.EventXid, code, ""), 1)
		simtest.Equal(n.T, "raisings of "+code, times(api.EventFindingRaised, code, ""), 1)
	}
	for _, code := range said.shown {
		simtest.Equal(n.T, code+" stands", slices.Contains(standing(h), code), times(api.EventFindingCleared, code, "") == 0)
	}
	for code, note := range said.cleared {
		simtest.Equal(n.T, "acknowledgements of "+code, times(api.EventFindingCleared, code, note), 1)
		simtest.Equal(n.T, code+" is back", slices.Contains(standing(h), code), false)
	}
	for _, seed := range said.recorded {
		simtest.Equal(n.T, fmt.Sprint("reports with seed ", seed), times(api.EventSelftest, "", fmt.Sprint("seed ", seed)), 1)
	}
}

func TestKillRepeatsNoXidThatBothSourcesReport(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 2")
	n.Serve()
	n.SetScenario("gpus 2", "gpu 0 xids=48")
	awaitCodes(n, api.Unhealthy, "xid_48")
	n.StopDaemon(syscall.SIGKILL) // before the log's line
	n.Printk(simtest.Xid(0, 48))
	n.Serve()
	n.SetScenario("gpus 2", "gpu 0 xids=48", "gpu 1 xids=62")
	awaitCodes(n, api.Unhealthy, "xid_48", "xid_62")
	n.Printk(simtest.Xid(1, 62))
	simtest.Eventually(t, "the line is read", func() bool { return strings.Contains(fmt.Sprint(n.Health()), simtest.Xid(1, 62)) })
	n.StopDaemon(syscall.SIGKILL) // and after it
	n.Serve()
	simtest.Equal(t, "Xids", len(n.Events(api.EventXid)), 2)
}
