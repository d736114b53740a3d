package main

import (
	"context"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/workload/burn"
	"github.com/gpud/gpud/internal/workload/checks"
)

func burnCommand() *cli.Command {
	return &cli.Command{
		Name:  "burn",
		Usage: "hold every GPU at its power limit, and verify all that it computes",
		Description: "It rotates through the tensor types, with the other units and memory at work beside them. " +
			"Ctrl-C stops it and prints the report so far. A GPU stops at its first wrong result.\n\n" +
			"--pulse swings all the GPUs together between rest and full load, at periods from 4 ms to 4 s. " +
			"That tests the power supply, and a weak one may switch the machine off.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "duration", Usage: "burn for `DURATION`", DefaultText: "1m"},
			&cli.BoolFlag{Name: "pulse", Usage: "swing between rest and full load; a weak supply may switch the machine off"},
			gpuFlag(),
			seedFlag(),
			socketFlag(),
		}, verdictFlags()...),
		Action: runBurn,
	}
}

func runBurn(c *cli.Context) error {
	if err := checkFormat(c); err != nil {
		return err
	}
	seed, err := seedOf(c)
	if err != nil {
		return err
	}
	duration, err := durationOf(c, "duration", time.Minute)
	if err != nil {
		return err
	}
	source := sourceDespiteSettings(c)
	report, err := burnGPUs(c.Context, source, listOf(c, "gpu"), seed, burn.Options{Duration: duration, Pulse: c.Bool("pulse")})
	if err != nil {
		return err
	}
	return printReport(c, report)
}

// burnGPUs shows its progress on standard error.
func burnGPUs(ctx context.Context, source status.Source, gpus []string, seed uint64, options burn.Options) (api.Report, error) {
	// The extra minute is for starting the driver.
	ctx, cancel := awake.WithTimeout(ctx, options.Duration+time.Minute)
	defer cancel()

	progress := render.NewBurnProgress(os.Stderr, options.Duration)
	defer progress.Clear()
	return node.Run(ctx, node.Options{
		Kind: api.RunBurn, Source: source, GPUs: gpus, Plan: checks.Plan{Seed: seed}, Burn: options,
		Progress: func(gpu api.Identity, m worker.Message) { progress.Update(gpu, *m.Sample) },
	})
}
