package main

import (
	"io"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "show each GPU's attributes and capabilities",
		Description: "It runs nothing on a GPU, and ignores CUDA_VISIBLE_DEVICES. It exits 1 if a card is lost or hung.",
		Flags:       []cli.Flag{gpuFlag(), timeoutFlag("1m"), socketFlag(), jsonFlag(), switchFlag("verbose", "show every attribute")},
		Action:      runList,
	}
}

func runList(c *cli.Context) error {
	ctx, cancel, err := withTimeout(c, time.Minute)
	if err != nil {
		return err
	}
	defer cancel()
	readings, err := status.List(ctx, newClient(ctx))
	warnIfDaemonStuck(readings.Origin, readings.DaemonErr)
	if err != nil {
		return err
	}
	list := readings.List
	list.GPUs, err = identity.Named(list.GPUs, listOf(c, "gpu"))
	if err != nil {
		return err
	}

	var problems []*api.Problem
	for _, g := range list.GPUs {
		problems = append(problems, g.Problem)
	}
	return printResult(c, exitCodeOfProblems(problems), list, func(w io.Writer) error { return render.List(w, list, c.Bool("verbose")) })
}
