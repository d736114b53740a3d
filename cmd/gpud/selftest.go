package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/workload/checks"
)

func selftestCommand() *cli.Command {
	return &cli.Command{
		Name:  "selftest",
		Usage: "test every GPU at once, and name the faulty part",
		Description: "quick checks arithmetic on every SM, in 64 MiB. standard adds all free memory, the bus, links\n" +
			"between GPUs and speeds. deep adds cuBLAS and long sweeps. A busy GPU is not tested.\n\n" +
			"Checks: " + strings.Join(checks.Names(), ", ") + "\n\n" +
			"   gpud selftest --level quick --gpu 0,1\n   gpud selftest --json > report.json\n   gpud selftest --gpu 0 --inject sm:sm=2",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "level", Usage: "test at `LEVEL`: quick, standard or deep", DefaultText: "standard"},
			gpuFlag(),
			&cli.StringSliceFlag{Name: "only", Usage: "run only these `CHECKS`"},
			seedFlag(),
			socketFlag(),
			timeoutFlag("1m, or 5m if deep"),
			switchFlag("share", "run the quick level on a busy GPU too"),
			&cli.StringFlag{Name: "inject", Usage: "rehearse a fault: flip one bit in `CHECK[:sm=N]`"},
			expectFlag(),
			baselineFlag("from the settings"),
		}, verdictFlags()...),
		Before: prepareTest, Action: runSelftest,
	}
}

func runSelftest(c *cli.Context) error {
	if err := checkFormat(c); err != nil {
		return err
	}
	seed, err := seedOf(c)
	if err != nil {
		return err
	}
	expected, err := expectedGPUsOf(c)
	if err != nil {
		return err
	}
	level := api.Level(c.String("level"))
	if c.Bool("share") && level == "" {
		level = api.Quick
	}
	plan, err := checks.NewPlan(level, listOf(c, "only"), api.Some(seed), c.String("inject"))
	if err != nil {
		return err
	}

	ctx, cancel, err := withTimeout(c, node.SelftestTimeout(plan.Level))
	if err != nil {
		return err
	}
	defer cancel()
	source, err := sourceOf(c)
	if err != nil {
		return err
	}
	baseline, err := baselineForTests(c, source)
	if err != nil {
		return err
	}
	report, err := node.Run(ctx, node.Options{
		Kind: api.RunSelftest, Source: source, GPUs: listOf(c, "gpu"), Plan: plan, Share: c.Bool("share"), ExpectGPUs: expected,
		Baseline: baseline,
	})
	if err != nil {
		return err
	}
	return printReport(c, report)
}
