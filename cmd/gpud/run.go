package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/cmd/gpud/internal/launch"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/worker"
)

// The statuses of run's own failures are those of env(1), clear of most commands' own.
const (
	exitNotStarted exitCode = 125 + iota
	exitCannotRun
	exitNotFound
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "give a command healthy, free GPUs that fit its needs",
		ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Description: "The command finds its GPUs in CUDA_VISIBLE_DEVICES, and holds a lease on them until it and\n" +
			"its descendants end. Leases are advisory: they bind only those who use gpud with the same\n" +
			"GPUD_LOCK_DIR, by default /run/lock/gpud. Flags after COMMAND are the command's own.\n\n" +
			"   gpud run --count 2 --min-free 40G --wait 1h -- python train.py\n\n" +
			"Exit status: the command's; 125 if gpud fails, 126 if the command cannot be run, 127 if it is not found.",
		Flags: append(needFlags(),
			&cli.StringFlag{Name: "wait", Usage: "wait up to `DURATION` for GPUs to come free", DefaultText: "only for self-tests"},
			switchFlag("selftest", "test the GPUs first, and choose others for any that fail"),
			socketFlag(),
		),
		OnUsageError: func(c *cli.Context, err error, sub bool) error { return notStarted(badFlag(c, err, sub)) },
		Before: func(c *cli.Context) error {
			if err := prepare(c); err != nil {
				return notStarted(err)
			}
			return nil
		},
		Action: runRun,
	}
}

func runRun(c *cli.Context) error {
	request, err := requestOf(c)
	if err != nil {
		return notStarted(err)
	}
	// A misspelt command should not show only after an hour's wait.
	path, err := launch.Find(c.Args().First())
	if err != nil {
		return cannotRun(c.Args().First(), err)
	}

	var selection api.Selection
	var claim *lease.Claim
	ctx := withStallNotice(context.WithoutCancel(c.Context))
	launch.Interruptibly(ctx, func(ctx context.Context) { selection, claim, err = node.Acquire(ctx, request) })
	printNotes(selection.Notes...)
	if noFit, ok := errors.AsType[*device.NoFitError](err); ok {
		next := "Add --wait 1h to wait for them."
		if request.Wait > 0 {
			next = fmt.Sprintf("They did not come free in %s. Allow more with --wait.", c.String("wait"))
		}
		fmt.Fprintln(os.Stderr, "gpud:", explainNoFit(noFit, errors.Is(err, node.ErrNodeAtFault), next))
		return exitNotStarted
	} else if err != nil {
		return notStarted(err)
	}
	defer claim.Release()

	chain, err := claim.PassToExec()
	err = cmp.Or(err, os.Setenv(lease.Variable, chain), os.Setenv("CUDA_VISIBLE_DEVICES", selection.VisibleDevices))
	if err != nil {
		return notStarted(err)
	}
	worker.Reap()
	return cannotRun(c.Args().First(), launch.Exec(path, c.Args().Slice()))
}

func requestOf(c *cli.Context) (request node.Request, err error) {
	request.Requirements, err = requirementsOf(c)
	if err != nil {
		return request, err
	}
	request.Wait, err = durationOf(c, "wait", 0)
	if err != nil {
		return request, err
	}
	if !c.Args().Present() {
		return request, errcode.Usagef("run needs a command, as in 'gpud run -- python train.py'.")
	}
	// Every user can read a lease, and arguments may hold secrets.
	request.Command = filepath.Base(c.Args().First())
	request.Selftest = c.Bool("selftest")
	request.Queued = func(why error) {
		what := "for a self-test"
		if request.Wait > 0 {
			what = "up to " + c.String("wait")
		}
		fmt.Fprintf(os.Stderr, "gpud: waiting %s: %v\n", what, why)
	}
	request.Tested = func(report api.Report) {
		for _, g := range report.GPUs {
			if g.Verdict != api.Healthy {
				printNotes(fmt.Sprintf("self-test: %s is %s: %s", format.Label(g.Identity), g.Verdict, g.Detail))
			}
		}
	}
	return request, nil
}

func notStarted(err error) error {
	printNotes(err.Error())
	return exitNotStarted
}

func cannotRun(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		printNotes(fmt.Sprintf("cannot find %q, or its interpreter. Check the name, and PATH.", name))
		return exitNotFound
	}
	printNotes(fmt.Sprintf("cannot run %q (%v). Check that it is a program for this machine, with permission to execute.", name, err))
	return exitCannotRun
}
