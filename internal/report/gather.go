package report

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/status/local"
	"github.com/gpud/gpud/internal/version"
)

const mostEvents = 10_000

// Options says which node is expected, and how much of it to describe.
type Options struct {
	Source status.Source
	// Client is of the source's daemon.
	Client *client.Client
	// GPUs holds the names given to --gpu.
	GPUs       []string
	ExpectGPUs int
	// ReadLimit is the time for one reading of the devices.
	ReadLimit time.Duration
	// Tests is nil if nothing is to run on a GPU.
	Tests *Tests
}

type gatherer struct {
	Options
	*Data
	// origin is that of the first status.
	origin status.Origin
	// cards is all that the driver listed, whatever --gpu says.
	cards []api.GPU
}

// Gather describes this machine. If ctx ends, it returns what it has. An error is wrong usage.
func Gather(ctx context.Context, options Options) (*Data, error) {
	g := &gatherer{Options: options, Data: newData()}
	g.Host, _ = os.Hostname()
	g.Version = version.String()
	g.Time = time.Now().UTC().Truncate(time.Millisecond)

	// A self-test would wait all its time for a driver that does not start.
	driver := make(chan *api.Problem, 1)
	if g.Options.Tests != nil {
		starting, cancel := awake.WithTimeout(ctx, g.ReadLimit)
		defer cancel()
		go func() { driver <- sensor.CheckDriver(starting, true) }()
	}
	g.readStatus(ctx)
	if g.Options.Tests != nil {
		if err := g.test(ctx, <-driver); err != nil {
			return nil, err
		}
	}
	if g.origin == status.LocalDaemonStuck {
		g.Unfinished = cmp.Or(g.Unfinished, status.ErrDaemonStuck)
	}
	g.readEvents()
	g.judge()
	return g.Data, g.Narrow(g.GPUs)
}

// readStatus takes the status and the inventory side by side, so that a hang is waited for once.
func (g *gatherer) readStatus(ctx context.Context) {
	ctx, cancel := awake.WithTimeout(ctx, g.ReadLimit)
	defer cancel()
	var st status.Status
	var beside sync.WaitGroup
	beside.Go(func() { st = g.Source.Get(ctx) })
	list, err := status.List(ctx, g.Client)
	beside.Wait()

	status.Expect(&st.Health, g.ExpectGPUs)
	g.Status = &st.Health
	g.origin = st.Origin
	g.keepReadings(ctx, st)
	if st.Origin == status.LocalDaemonStuck {
		g.Notes = append(g.Notes, "The devices were read without the daemon: "+st.DaemonErr.Error())
	}
	g.cards = list.GPUs
	g.Inventory = append(g.Inventory, list.GPUs...)
	g.Notes = append(g.Notes, list.Notes...)
	if err != nil && len(st.GPUs) > 0 { // otherwise the status says why
		g.Notes = append(g.Notes, "The GPUs' attributes could not be read: "+err.Error())
	}
}

// readEvents goes ahead even after an interrupt.
func (g *gatherer) readEvents() {
	events, err := g.eventsFromDaemon()
	g.EventsFrom = FromDaemon
	if err != nil {
		events = g.storedEvents()
	}
	if len(events) > mostEvents {
		events = events[len(events)-mostEvents:]
		g.NotCovered = append(g.NotCovered, "all but the last 10,000 events")
	}
	g.Events = append(g.Events, events...)
}

func (g *gatherer) eventsFromDaemon() ([]api.Event, error) {
	if g.origin != status.FromDaemon {
		return nil, errors.New("there is no daemon")
	}
	ctx, cancel := awake.WithTimeout(context.Background(), status.AnswerLimit)
	defer cancel()
	all, err := g.Client.Events(ctx, time.Time{})
	if err != nil {
		g.NotCovered = append(g.NotCovered, "the daemon's events: "+err.Error())
	}
	restoreEvents(all.Events)
	return all.Events, err
}

// storedEvents also notes where they came from.
func (g *gatherer) storedEvents() []api.Event {
	var cards []api.Identity
	for _, c := range g.Status.GPUs {
		cards = append(cards, c.Identity)
	}
	h := g.Source.History(cards)
	if h.StoredErr != nil {
		g.NotCovered = append(g.NotCovered, "the stored events: "+h.StoredErr.Error())
	}
	if h.LogErr != nil && !slices.Contains(g.Status.NotWatched, local.UnwatchedLog(h.LogErr)) {
		g.NotCovered = append(g.NotCovered, local.UnwatchedLog(h.LogErr))
	}
	switch {
	case len(h.Stored) > 0:
		g.EventsFrom = FromHistory
	case h.LogErr == nil:
		g.EventsFrom = FromKernelLog
	default:
		g.EventsFrom = ""
	}
	restoreEvents(h.Stored)
	h.Logged = slices.DeleteFunc(h.Logged, func(e api.Event) bool { return e.Kind == api.EventBoot })
	return h.Events()
}
