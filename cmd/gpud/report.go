package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/report/redact"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker/limits"
	"github.com/gpud/gpud/internal/workload/burn"
	"github.com/gpud/gpud/internal/workload/checks"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "write one HTML page of evidence, for a ticket or a hand-over",
		ArgsUsage: "[FILE]",
		Description: "It runs nothing on a GPU unless you give --test. FILE, or - for standard input, is the saved JSON\n" +
			"of report, selftest, burn or status, and needs no GPU. No file is ever overwritten.\n\n" +
			"   gpud report --redact\n   gpud report --test --expect-gpus 8\n   gpud report selftest.json",
		Flags: []cli.Flag{
			switchFlag("test", "run a deep self-test and a burn too, and save the JSON beside the page"),
			&cli.StringFlag{Name: "duration", Usage: "with --test, burn for `DURATION`", DefaultText: "1m"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the page to `PATH`: a new file, a directory, or - for standard output", DefaultText: "the current directory"},
			switchFlag("redact", "remove serial numbers, and the names of hosts, users, processes, jobs and pods"),
			gpuFlag(), seedFlag(), expectFlag(), baselineFlag("from the settings, with --test"),
			timeoutFlag("1m for each reading of the GPUs, and 5m for the self-test"), socketFlag(),
			switchFlag("json", "print the report as one JSON object, too"),
			switchFlag("strict", "exit 1 if degraded"),
		},
		Before: prepareTest, Action: runReport,
	}
}

func runReport(c *cli.Context) error {
	saved, err := savedReportOf(c)
	if err != nil {
		return err
	}
	to, err := destinationOf(c)
	if err != nil {
		return err
	}
	var d *report.Data
	var names []string
	if saved != "" {
		d, err = openSavedReport(c, saved)
	} else {
		d, err = gatherReport(c)
		names = []string{owner.UserName(uint32(os.Getuid())), os.Getenv("USER"), os.Getenv("SUDO_USER")} // they may be in a path
	}
	if err != nil {
		return err
	}
	if c.Bool("redact") {
		redact.Report(d, names...)
	}
	return afterPrinting(exitCodeOf(d.Verdict, c.Bool("strict")), to.write(d))
}

// savedReportOf returns FILE, if there is one.
func savedReportOf(c *cli.Context) (string, error) {
	args, err := argumentsOf(c)
	if err != nil {
		return "", err
	}
	if len(args) > 1 {
		return "", errcode.Usagef("report takes one file, but got %q too. For many, use 'gpud compare'.", args[1])
	}
	for _, flag := range []string{"test", "expect-gpus", "timeout"} {
		if c.IsSet(flag) && c.Args().Present() {
			return "", errcode.Usagef("--%s is about this machine, and %q is a saved report. Give one or the other.", flag, c.Args().First())
		}
	}
	for _, flag := range []string{"duration", "seed"} {
		if c.IsSet(flag) && !c.Bool("test") {
			return "", errcode.Usagef("--%s is for the tests. Give --test too.", flag)
		}
	}
	if c.IsSet("baseline") && !c.Bool("test") && !c.Args().Present() {
		return "", errcode.Usagef("--baseline needs speeds to compare. Give --test too, or a saved report.")
	}
	if c.Args().Present() && c.Args().First() == "" {
		return "", errcode.Usagef("the saved report's name is empty. Give a file, or - for standard input.")
	}
	return c.Args().First(), nil
}

func openSavedReport(c *cli.Context, path string) (*report.Data, error) {
	baseline, err := baselineForFiles(c)
	if err != nil {
		return nil, err
	}
	d, err := interruptibly(c.Context, "the end of the saved report", func() (*report.Data, error) { return readSavedReport(path, listOf(c, "gpu")) })
	if err != nil || baseline == nil {
		return d, err
	}
	return d, d.ApplyBaseline(baseline)
}

func readSavedReport(path string, gpus []string) (d *report.Data, err error) {
	file := os.Stdin
	if path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return nil, errcode.Usagef("cannot use %q: %v. Give a saved JSON, or --output to name the page.", path, errors.Unwrap(err))
		}
		defer func() { _ = file.Close() }()
	}
	d, err = report.Read(file)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%w. Give a saved JSON, or --output to name the page", failure.Err)
	}
	if err != nil {
		return nil, errcode.Usagef("cannot use %q: %v.", path, err)
	}
	return d, d.Narrow(gpus)
}

func gatherReport(c *cli.Context) (*report.Data, error) {
	expected, expectedErr := expectedGPUsOf(c)
	longestRead := limits.Of(c.Context).Timeout(time.Minute)
	readLimit, limitErr := durationOf(c, "timeout", longestRead)
	source, settingsErr := sourceOf(c)
	tests, testsErr := acceptanceTests(c, source)
	if err := cmp.Or(expectedErr, limitErr, settingsErr, testsErr); err != nil {
		return nil, err
	}
	if tests != nil {
		fmt.Fprintln(os.Stderr, "1/3 status")
	}
	return report.Gather(c.Context, report.Options{
		Source: source, Client: newClient(c.Context), GPUs: listOf(c, "gpu"), ExpectGPUs: expected, ReadLimit: min(readLimit, longestRead), Tests: tests,
	})
}

// acceptanceTests returns nil without --test.
func acceptanceTests(c *cli.Context, source status.Source) (*report.Tests, error) {
	seed, seedErr := seedOf(c)
	length, lengthErr := durationOf(c, "duration", time.Minute)
	limit, limitErr := durationOf(c, "timeout", limits.Of(c.Context).Timeout(node.SelftestTimeout(api.Deep)))
	plan, planErr := checks.NewPlan(api.Deep, nil, api.Some(seed), "")
	if err := cmp.Or(seedErr, lengthErr, limitErr, planErr); err != nil || !c.Bool("test") {
		return nil, err
	}
	baseline, err := baselineForTests(c, source)
	if err != nil {
		return nil, err
	}
	return &report.Tests{
		BurnLength: length,
		Selftest: func(ctx context.Context, gpus []string) (api.Report, error) {
			fmt.Fprintf(os.Stderr, "2/3 deep self-test, seed %d\n", seed)
			ctx, cancel := awake.WithTimeout(ctx, limit)
			defer cancel()
			return node.Run(ctx, node.Options{Kind: api.RunSelftest, Source: source, GPUs: gpus, Plan: plan, Baseline: baseline, OnCheck: showChecks()})
		},
		Burn: func(ctx context.Context, gpus []string) (api.Report, error) {
			fmt.Fprintf(os.Stderr, "3/3 burn, %v\n", length)
			return burnGPUs(ctx, source, baseline, gpus, seed, burn.Options{Duration: length})
		},
	}, nil
}

// showChecks prints each check as the first GPU ends it, and each result that is not a pass.
func showChecks() func(api.Identity, api.Check) {
	shown := map[string]bool{}
	return func(gpu api.Identity, check api.Check) {
		if check.Reason != "" {
			fmt.Fprintf(os.Stderr, "    %s: %s on %s\n", check.Name, check.Status, format.Label(gpu))
		} else if !shown[check.Name] {
			fmt.Fprintf(os.Stderr, "    %s\n", check.Name)
		}
		shown[check.Name] = true
	}
}
