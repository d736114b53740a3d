package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/cmd/gpud/internal/shell"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/render"
)

func selectCommand() *cli.Command {
	return &cli.Command{
		Name:  "select",
		Usage: "print the GPUs that 'gpud run' would choose, and lease nothing",
		Description: "It prints UUIDs as CUDA_VISIBLE_DEVICES takes them, and exits 3 if too few GPUs fit.\n\n" +
			"   eval \"$(gpud select --export)\"    sets the variable in this shell\n" +
			"   eval \"$(gpud select --restore)\"   puts back what was there",
		Flags: append(needFlags(),
			switchFlag("export", "print shell code that sets CUDA_VISIBLE_DEVICES"),
			switchFlag("restore", "print shell code that undoes the latest --export"),
			timeoutFlag("1m"),
			socketFlag(), jsonFlag(),
		),
		Action: runSelect,
	}
}

func runSelect(c *cli.Context) error {
	switch {
	case c.Bool("restore") && c.NumFlags() > 1:
		return errcode.Usagef("--restore takes no other flag. Give it alone.")
	case c.Bool("restore"):
		code, err := shell.Restore(os.LookupEnv)
		if err != nil {
			return errcode.Usagef("%v.", err)
		}
		return printCode(code)
	case c.Bool("export") && c.Bool("json"):
		return conflictsWithJSON("export")
	}

	requirements, err := requirementsOf(c)
	if err != nil {
		return err
	}
	ctx, cancel, err := withTimeout(c, time.Minute)
	if err != nil {
		return err
	}
	defer cancel()
	selection, err := node.Select(withStallNotice(ctx), requirements)
	printNotes(selection.Notes...)
	noFit, tooFew := errors.AsType[*device.NoFitError](err)
	switch {
	case tooFew:
		return printNoFit(c, noFit, errors.Is(err, node.ErrNodeAtFault))
	case err != nil:
		return err
	case c.Bool("json"):
		return render.JSON(os.Stdout, selection)
	case c.Bool("export"):
		return printCode(shell.Export(os.LookupEnv, selection.VisibleDevices))
	}
	_, err = fmt.Println(selection.VisibleDevices)
	return err
}

func printNoFit(c *cli.Context, noFit *device.NoFitError, isNodeAtFault bool) error {
	problem := api.Problem{Code: api.ReasonBusy, Message: explainNoFit(noFit, isNodeAtFault, "Try again later, or queue with 'gpud run --wait 1h'.")}
	if noFit.Lasting {
		problem.Code = api.ReasonNoFit
	}
	if c.Bool("json") {
		_ = render.JSON(os.Stdout, map[string]any{"error": problem}) // standard error has it too
	}
	fmt.Fprintln(os.Stderr, "gpud:", problem.Message)
	return exitUnknown
}

// printCode escapes a saved value for a terminal, where it is read and not evaluated.
func printCode(code string) error {
	if render.IsTerminal(os.Stdout) {
		code = format.Printable(code)
	}
	_, err := fmt.Println(code)
	return err
}
