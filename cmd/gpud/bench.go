package main

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/workload/bench"
	"github.com/gpud/gpud/internal/workload/checks"
)

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:        "bench",
		Usage:       "time the self-test's kernels on large, verified inputs",
		Description: "It needs idle GPUs. Without --only, it first measures their tensor, float32, memory and link rates.\n\nChecks: " + strings.Join(bench.Checks(), ", "),
		Flags: []cli.Flag{
			gpuFlag(),
			&cli.StringSliceFlag{Name: "only", Usage: "time only the kernels of these `CHECKS`"},
			seedFlag(),
			timeoutFlag("10m"),
			socketFlag(), jsonFlag(),
		},
		Before: prepareTest, Action: runBench,
	}
}

func runBench(c *cli.Context) error {
	seed, err := seedOf(c)
	if err != nil {
		return err
	}
	only := listOf(c, "only")
	for _, name := range only {
		if !slices.Contains(bench.Checks(), name) {
			return errcode.Usagef("there is no benchmark of %q. Choose from %s.", name, strings.Join(bench.Checks(), ", "))
		}
	}
	ctx, cancel, err := withTimeout(c, 10*time.Minute)
	if err != nil {
		return err
	}
	defer cancel()
	source := sourceDespiteSettings(c)

	rows := map[api.UUID][]bench.Row{}
	verdicts, err := node.Run(ctx, node.Options{
		Kind: api.RunBench, Source: source, GPUs: listOf(c, "gpu"), Plan: checks.Plan{Seed: seed, Only: only},
		OnRow: func(gpu api.Identity, row bench.Row) { rows[gpu.UUID] = append(rows[gpu.UUID], row) },
	})
	if err != nil {
		return err
	}
	report := bench.NewReport(verdicts, rows)
	return printResult(c, exitCodeOf(report.Verdict, false), report, func(w io.Writer) error { return render.Bench(w, report) })
}
