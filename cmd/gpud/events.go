package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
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
			&cli.StringFlag{Name: "since", Usage: "start at `WHEN`: an age such as 2h or 7d, or a date with or without its time"},
			gpuFlag(), socketFlag(), switchFlag("json", "print one JSON object, or with --follow one a line"),
		},
		Action: runEvents,
	}
}

func runEvents(c *cli.Context) error {
	since, err := sinceOf(c)
	if err != nil {
		return err
	}
	daemon := newClient(c.Context)
	defer daemon.Close()
	asking, cancel := awake.WithTimeout(c.Context, status.AnswerLimit)
	defer cancel()
	h, err := status.Remote(daemon).Health(asking) // also finds out, within a limit, whether the daemon answers
	var all api.Events
	switch origin := status.OriginAfter(err); {
	case c.Bool("follow"):
	case origin != status.FromDaemon:
		warnIfDaemonStuck(origin, err)
		h, all.Events, err = storedEvents(c, since)
	case err == nil:
		all, err = daemon.Events(asking, since)
	}
	if err != nil {
		return err
	}
	isWanted, err := eventFilter(h, listOf(c, "gpu"))
	if err != nil {
		return err
	}
	if c.Bool("follow") {
		return followEvents(c, daemon, since, isWanted)
	}

	wanted := api.Events{Events: []api.Event{}}
	for _, e := range all.Events {
		if isWanted(e) {
			wanted.Events = append(wanted.Events, e)
		}
	}
	if c.Bool("json") {
		return afterPrinting(exitHealthy, render.PrintableJSON(os.Stdout, wanted))
	}
	if len(wanted.Events) == 0 {
		fmt.Fprintln(os.Stderr, "No events.")
	}
	for _, e := range wanted.Events {
		if err := render.Event(os.Stdout, e); err != nil {
			return afterPrinting(exitHealthy, err)
		}
	}
	return nil
}

func followEvents(c *cli.Context, daemon *client.Client, since time.Time, isWanted func(api.Event) bool) error {
	err := daemon.FollowEvents(c.Context, since, func(e api.Event) error {
		switch {
		case !isWanted(e):
			return nil
		case c.Bool("json"):
			return render.JSONLine(os.Stdout, e)
		}
		return render.Event(os.Stdout, e)
	})
	switch {
	case c.Err() != nil:
		return nil // Ctrl-C is how it is meant to end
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

func eventFilter(h api.Health, names []string) (func(api.Event) bool, error) {
	if len(names) == 0 {
		return func(api.Event) bool { return true }, nil
	}
	chosen, err := health.Choose(h, names)
	return func(e api.Event) bool { return chosen.Has(e.Card) }, err
}

func sinceOf(c *cli.Context) (time.Time, error) {
	if !c.IsSet("since") {
		return time.Time{}, nil
	}
	text := strings.TrimSpace(c.String("since"))
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	age := strings.TrimPrefix(strings.TrimSuffix(strings.ReplaceAll(text, " ", ""), "ago"), "-")
	if d, err := time.ParseDuration(age); err == nil && d >= 0 {
		return time.Now().Add(-d), nil
	}
	if number, inDays := strings.CutSuffix(age, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Now().AddDate(0, 0, -int(days)), nil
		}
	}
	return time.Time{}, errcode.Usagef("cannot use --since %q. Give an age such as 30m, 2h or 7d, or a time such as 2026-03-01 or \"2026-03-01 14:30\".", text)
}
