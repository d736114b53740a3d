package main

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/render/top"
	"github.com/gpud/gpud/internal/status"
)

func topCommand() *cli.Command {
	return &cli.Command{
		Name:  "top",
		Usage: "watch each GPU's health and load, and who is using it",
		Description: "It asks the daemon, or with none reads the GPUs itself. It runs nothing on a GPU, and ends no process.\n\n" +
			"Keys: q quits, the arrows move, enter shows one GPU, tab goes to the next pane, and s sorts the processes.\n" +
			"With --once, with --json or in a pipe, it prints once and exits as 'gpud status' does.",
		Flags: []cli.Flag{
			gpuFlag(),
			&cli.StringFlag{Name: "interval", Usage: "update the screen every `DURATION`", DefaultText: "2s"},
			switchFlag("once", "print one screen as plain text"),
			socketFlag(), jsonFlag(),
		},
		Action: runTop,
	}
}

func runTop(c *cli.Context) error {
	const shortestInterval = 100 * time.Millisecond
	interval, err := durationOf(c, "interval", 2*time.Second)
	if err != nil {
		return err
	}
	if interval < shortestInterval {
		return errcode.Usagef("cannot use --interval %v, since the driver measures over longer times. Give %v or more.", interval, shortestInterval)
	}
	source, _ := sourceOf(c) // narrowLive reports an error in the settings, if it matters
	if c.Bool("once") || c.Bool("json") || !render.IsTerminal(os.Stdout) || os.Getenv("TERM") == "dumb" {
		return printTop(c, source)
	}
	return top.Run(c.Context, interval, func(ctx context.Context, show func(status.Live)) (failure error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		hasShown := false
		source.Watch(ctx, newClient(ctx), interval, func(live status.Live) {
			err := narrowLive(c, source, &live)
			if err != nil && !hasShown {
				failure = err
				stop()
				return
			}
			if err != nil { // a card or the daemon has gone, which is no time to stop watching
				live.Notes = append(slices.Clip(live.Notes), err.Error())
			}
			hasShown = hasShown || len(live.GPUs) > 0
			show(live)
		})
		return failure
	})
}

func printTop(c *cli.Context, source status.Source) error {
	ctx, cancel, err := withTimeout(c, time.Minute)
	if err != nil {
		return err
	}
	defer cancel()
	live, ok := source.Once(ctx, newClient(ctx))
	switch {
	case c.Err() != nil:
		return &api.Problem{Code: api.ReasonInterrupted, Message: "interrupted before the GPUs were read. Run it again."}
	case !ok:
		return &api.Problem{Code: api.ReasonTimeout, Message: "the GPUs could not be read in time. See 'gpud status' and 'dmesg'."}
	}
	warnIfDaemonStuck(live.Origin, live.DaemonErr)
	if err := narrowLive(c, source, &live); err != nil {
		return err
	}
	write := top.Text
	if c.Bool("json") {
		write = top.JSON
	}
	return afterPrinting(exitCodeOf(live.Verdict, false), write(os.Stdout, live))
}

// narrowLive applies --gpu. It also fails where "gpud status" would for the settings.
func narrowLive(c *cli.Context, source status.Source, live *status.Live) error {
	if source.SettingsErr != nil && live.Origin != status.FromDaemon {
		return source.SettingsErr
	}
	return health.Narrow(&live.Health, listOf(c, "gpu"))
}
