package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker/limits"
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
			switchFlag("pulse", "swing between rest and full load; a weak supply may switch the machine off"),
			gpuFlag(),
			seedFlag(),
			socketFlag(),
		}, verdictFlags()...),
		Before: prepareTest, Action: runBurn,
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
	// The report's notes say if the baseline could not be used.
	baseline := node.ConfiguredBaselineIfUsable(source.Settings, func(error) {})
	report, err := burnGPUs(c.Context, source, baseline, listOf(c, "gpu"), seed, burn.Options{Duration: duration, Pulse: c.Bool("pulse")})
	if err != nil {
		return err
	}
	if c.Err() != nil {
		noteEarlyEnd(&report, duration, c.Bool("strict"))
	}
	return printReport(c, report)
}

// noteEarlyEnd says how much of a burn was done. With strict, a part of one earns no pass.
func noteEarlyEnd(report *api.Report, asked time.Duration, strict bool) {
	ran := time.Duration(report.DurationSeconds * float64(time.Second)).Round(100 * time.Millisecond)
	detail := fmt.Sprintf("the burn was ended after %v of the %v asked for.", ran, asked)
	if strict && report.Verdict == api.Healthy {
		health.AddRunProblem(report, &api.Problem{Code: api.ReasonInterrupted, Message: detail + " Run it again for a verdict."})
	} else {
		report.Notes = append(report.Notes, detail)
	}
}

// burnGPUs shows its progress on standard error.
func burnGPUs(ctx context.Context, source status.Source, baseline node.Baseline, gpus []string, seed uint64, options burn.Options) (api.Report, error) {
	// The extra minute is for starting the driver.
	ctx, cancel := awake.WithTimeout(ctx, options.Duration+limits.Of(ctx).Timeout(time.Minute))
	defer cancel()

	// A closed pipe ends only the progress.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	progress := render.NewBurnProgress(os.Stderr, options.Duration)
	defer progress.Clear()
	return node.Run(ctx, node.Options{
		Kind: api.RunBurn, Source: source, GPUs: gpus, Plan: checks.Plan{Seed: seed}, Burn: options, Baseline: baseline,
		OnSample: progress.Update,
		Failed: func(g api.GPUReport) {
			progress.Clear()
			printNotes(fmt.Sprintf("%s is %s: %s", format.Label(g.Identity), g.Verdict, g.Detail))
		},
	})
}
