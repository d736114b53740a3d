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
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/version"
	"github.com/gpud/gpud/internal/worker/pause"
)

const mostEvents = 10_000

// Options says which node is expected, and how much of it to describe.
type Options struct {
	Settings *config.Settings
	// GPUs holds the names given to --gpu.
	GPUs       []string
	ExpectGPUs int
	// LookLimit is the time for one look at the devices.
	LookLimit time.Duration
	// Tests is nil if nothing is to run on a GPU.
	Tests *Tests
}

type gatherer struct {
	Options
	*Data
	// daemon is nil unless one has answered.
	daemon *client.Client
	// unheard is set if there is a daemon, but what it holds against the cards is not known.
	unheard *api.Problem
	// cards is all that the driver listed, whatever --gpu says.
	cards []api.GPU
}

// Gather describes this machine. If ctx ends, it returns what it has. An error is wrong usage.
func Gather(ctx context.Context, options Options) (*Data, error) {
	g := &gatherer{Options: options, Data: blank()}
	g.Host, _ = os.Hostname()
	g.Version, g.Time = version.String(), time.Now().UTC().Truncate(time.Millisecond)

	// A self-test would wait all its time for a driver that does not start.
	driver := make(chan *api.Problem, 1)
	if g.Options.Tests != nil {
		starting, cancel := context.WithTimeout(ctx, g.LookLimit)
		defer cancel()
		go func() { driver <- sensor.CheckDriver(starting, true) }()
	}
	daemon := client.New(pause.Socket(ctx))
	defer daemon.Close()
	if !g.ask(ctx, daemon) {
		g.look(ctx)
	}
	status.Expect(g.Status, g.ExpectGPUs)
	g.Inventory = append(g.Inventory, g.cards...)
	if g.Options.Tests != nil {
		if err := g.test(ctx, <-driver); err != nil {
			return nil, err
		}
	}
	g.Unfinished = cmp.Or(g.Unfinished, g.unheard)
	g.readEvents()
	g.judge()
	return g.Data, g.Narrow(g.GPUs)
}

// ask reports whether the daemon has answered.
func (g *gatherer) ask(ctx context.Context, daemon *client.Client) bool {
	ctx, cancel := context.WithTimeout(ctx, status.AnswerLimit)
	defer cancel()
	h, err := status.FromDaemon(ctx, daemon)
	if g.unheard = status.Unheard(err); g.unheard != nil {
		g.Notes = append(g.Notes, "The devices were read without the daemon: "+err.Error())
	}
	if err != nil {
		return false
	}
	g.daemon, g.Status = daemon, &h
	g.takeList(daemon.GPUs(ctx))
	return true
}

// look takes the status and the inventory side by side, so that a hang is waited for once.
func (g *gatherer) look(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, g.LookLimit)
	defer cancel()
	var h api.Health
	var looking sync.WaitGroup
	looking.Go(func() { h = status.Look(ctx, g.Settings) })
	list, err := sensor.List(ctx)
	looking.Wait()
	g.Status = &h
	g.takeList(list, err)
}

func (g *gatherer) takeList(list api.List, err error) {
	g.cards, g.Notes = list.GPUs, append(g.Notes, list.Notes...)
	if err != nil && len(g.Status.GPUs) > 0 { // otherwise the status says why
		g.Notes = append(g.Notes, "The GPUs' attributes could not be read: "+err.Error())
	}
}

// readEvents goes ahead even after an interrupt.
func (g *gatherer) readEvents() {
	events, err := g.daemonsEvents()
	if g.EventsFrom = FromDaemon; err != nil {
		g.EventsFrom = FromKernelLog
		if events, err = g.loggedEvents(); err != nil {
			g.EventsFrom = ""
			if why := status.UnwatchedLog(err); !slices.Contains(g.Status.NotWatched, why) {
				g.NotCovered = append(g.NotCovered, why)
			}
		}
	}
	if len(events) > mostEvents {
		events, g.NotCovered = events[len(events)-mostEvents:], append(g.NotCovered, "all but the last 10,000 events")
	}
	g.Events = append(g.Events, events...)
}

func (g *gatherer) daemonsEvents() ([]api.Event, error) {
	if g.daemon == nil {
		return nil, errors.New("there is no daemon")
	}
	ctx, cancel := context.WithTimeout(context.Background(), status.AnswerLimit)
	defer cancel()
	all, err := g.daemon.Events(ctx, time.Time{})
	if err != nil {
		g.NotCovered = append(g.NotCovered, "the daemon's events: "+err.Error())
	}
	return all.Events, err
}

func (g *gatherer) loggedEvents() (events []api.Event, _ error) {
	log, err := kernlog.ReadOnce(kernlog.Cursor{})
	if err != nil {
		return nil, err
	}
	around := status.Surroundings()
	for _, c := range g.Status.GPUs {
		around.Inventory = append(around.Inventory, c.Identity)
	}
	for _, event := range log.Events {
		if event, isOurs := health.Attribute(event, around); isOurs && event.Kind != api.EventBoot {
			events = append(events, event)
		}
	}
	return events, nil
}
