package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format/when"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
)

func eventsCommand() *cli.Command {
	return &cli.Command{
		Name:        "events",
		Usage:       "show what has happened: Xids, findings, verdicts and self-tests",
		Description: "It asks the daemon, or with none reads the state directory and the kernel log. --follow needs the daemon.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "go on to print each new event", DisableDefaultText: true},
			&cli.StringFlag{Name: "since", Usage: "start at `WHEN`: an age such as 2h or 7d, a time such as 03:12 or 'yesterday 03:12', or a date"},
			&cli.StringFlag{Name: "until", Usage: "stop at `WHEN`, with all of that minute or day"},
			gpuFlag(), socketFlag(), switchFlag("json", "print one JSON object, or with --follow one a line"),
		},
		Action: runEvents,
	}
}

func runEvents(c *cli.Context) error {
	since, until, err := rangeOf(c)
	if err != nil {
		return err
	}
	daemon := newClient(c.Context)
	defer daemon.Close()
	asking, cancel := awake.WithTimeout(c.Context, status.AnswerLimit)
	defer cancel()
	h, err := status.Remote(daemon).Health(asking) // also finds out, within a limit, whether the daemon answers
	var all api.Events
	follow := c.Bool("follow") && (until.IsZero() || until.After(time.Now()))
	switch origin := status.OriginAfter(err); {
	case follow:
	case origin != status.FromDaemon:
		warnIfDaemonStuck(origin, err)
		h, all.Events, err = storedEvents(c, since)
	case err == nil:
		all, err = daemon.Events(asking, since)
	}
	if err != nil {
		return err
	}
	filter, err := newEventFilter(h, all.Events, listOf(c, "gpu"), until)
	if err != nil {
		return err
	}
	if follow {
		return followEvents(c, daemon, since, filter)
	}

	wanted := api.Events{Events: []api.Event{}}
	for _, e := range all.Events {
		if e, isWanted := filter.apply(e); isWanted {
			wanted.Events = append(wanted.Events, e)
		}
	}
	if c.Bool("json") && !c.Bool("follow") {
		return afterPrinting(exitHealthy, render.JSON(os.Stdout, wanted))
	}
	if len(wanted.Events) == 0 {
		fmt.Fprintln(os.Stderr, "No events.")
	}
	for _, e := range wanted.Events {
		if err := printEvent(c, e); err != nil {
			return afterPrinting(exitHealthy, err)
		}
	}
	return nil
}

func printEvent(c *cli.Context, e api.Event) error {
	if c.Bool("json") {
		return render.JSONLine(os.Stdout, e)
	}
	return render.Event(os.Stdout, e)
}

func followEvents(c *cli.Context, daemon *client.Client, since time.Time, filter eventFilter) error {
	ctx := c.Context
	if !filter.until.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, filter.until)
		defer cancel()
	}
	err := daemon.FollowEvents(ctx, since, func(e api.Event) error {
		if e, isWanted := filter.apply(e); isWanted {
			return printEvent(c, e)
		}
		return nil
	})
	switch {
	case ctx.Err() != nil:
		return nil // Ctrl-C or --until is how it is meant to end
	case errcode.Of(err) == "":
		err = fmt.Errorf("%w. If the daemon has restarted, run this again with --since", err)
	}
	if c.Bool("json") {
		_ = render.JSONLine(os.Stdout, map[string]any{"error": api.Problem{Code: cmp.Or(errcode.Of(err), api.ReasonFailed), Message: err.Error()}}) // standard error has it too
	}
	return printError(err, plainText)
}

func storedEvents(c *cli.Context, since time.Time) (api.Health, []api.Event, error) {
	source, err := sourceOf(c)
	if err != nil {
		return api.Health{}, nil, err
	}
	return source.StoredEvents(c.Context, since)
}

// An eventFilter chooses events, and gives each its card's index.
type eventFilter struct {
	cards []api.Identity
	// chosen is nil for all GPUs, and until is zero for no end.
	chosen health.Choice
	until  time.Time
}

func newEventFilter(h api.Health, events []api.Event, names []string, until time.Time) (f eventFilter, err error) {
	f.until = until
	for _, g := range h.GPUs {
		f.cards = append(f.cards, g.Identity)
	}
	f.chosen, err = health.Choose(h, names, events...)
	return f, err
}

func (f eventFilter) apply(e api.Event) (_ api.Event, isWanted bool) {
	e.Index = identity.IndexOf(e.Card, f.cards)
	return e, (f.chosen == nil || f.chosen.Has(e.Card)) && (f.until.IsZero() || e.FirstSeen.Value.Before(f.until))
}

// rangeOf gives the zero time for a flag that is not set.
func rangeOf(c *cli.Context) (since, until time.Time, err error) {
	now := time.Now()
	if c.IsSet("since") {
		span, ok := when.Parse(c.String("since"), now)
		if !ok {
			return since, until, badTime(c, "since")
		}
		since = span.Start
	}
	if c.IsSet("until") {
		span, ok := when.ParseEnd(c.String("until"), since, now)
		if !ok {
			return since, until, badTime(c, "until")
		}
		until = span.End
		if !until.After(since) {
			err = errcode.Usagef("--until (%s) is not after --since (%s). Swap them, or give a date with each.",
				span.Start.Local().Format(time.DateTime), since.Local().Format(time.DateTime))
		}
	}
	return since, until, err
}
