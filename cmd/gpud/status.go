package main

import (
	"context"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/suite"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:        "status",
		Usage:       "say which GPU is unwell, why, and what to do",
		Description: "It asks the daemon, or with none takes one look at NVML and the kernel log. It runs nothing on a GPU.",
		Flags: []cli.Flag{
			gpuFlag(), expectFlag(), timeoutFlag("1m"), socketFlag(), jsonFlag(), formatFlag(),
			switchFlag("verbose", "show in full the findings that are no fault, too"),
			switchFlag("strict", "exit 1 if degraded"),
		},
		Action: runStatus,
	}
}

func runStatus(c *cli.Context) error {
	if err := checkFormat(c); err != nil {
		return err
	}
	expected, err := numberOf(c, "expect-gpus", 16)
	if err != nil {
		return err
	}
	ctx, cancel, err := withTimeout(c, time.Minute)
	if err != nil {
		return err
	}
	defer cancel()
	var unheard *api.Problem
	h, err := askOrLook(ctx, func(ctx context.Context, daemon *client.Client) (api.Health, error) {
		h, err := status.FromDaemon(ctx, daemon)
		unheard = status.Unheard(err)
		return h, err
	}, func(ctx context.Context) (api.Health, error) {
		settings, err := config.LoadIfPermitted(nil)
		if err != nil {
			return api.Health{}, err
		}
		return status.Look(ctx, &settings), nil
	})
	if err != nil {
		return err
	}
	status.Expect(&h, int(expected.Value))
	if h, err = status.Narrow(h, listOf(c, "gpu")); err != nil {
		return err
	}
	if unheard != nil {
		h.Outcome = suite.Worst(h.Outcome, errcode.Outcome(unheard))
	}
	switch exit := exitCodeOf(h.Verdict, c.Bool("strict")); {
	case c.IsSet("format"):
		return printReport(c, render.StatusReport(h))
	case c.Bool("json"):
		return afterPrinting(exit, render.PrintableJSON(os.Stdout, h))
	default:
		return afterPrinting(exit, render.Status(os.Stdout, h, c.Bool("verbose")))
	}
}
