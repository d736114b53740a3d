package main

import (
	"io"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/render"
)

func topoCommand() *cli.Command {
	return &cli.Command{
		Name:  "topo",
		Usage: "show the routes between GPUs, and each one's nearest network port",
		Description: "It runs nothing on a GPU, and ignores CUDA_VISIBLE_DEVICES. It exits 1 if a card is lost or hung.\n" +
			"To measure the routes, run 'gpud selftest --only peer --verbose'.",
		Flags:  []cli.Flag{timeoutFlag("1m"), socketFlag(), jsonFlag()},
		Action: runTopo,
	}
}

func runTopo(c *cli.Context) error {
	ctx, cancel, err := withTimeout(c, time.Minute)
	if err != nil {
		return err
	}
	defer cancel()
	source, err := sourceOf(c)
	if err != nil {
		return err
	}
	topology, err := source.Topology(ctx)
	if err != nil {
		return err
	}

	var problems []*api.Problem
	if topology.Problem != nil {
		// A call about two cards does not say which is at fault.
		problems = append(problems, &api.Problem{Code: api.ReasonDriverError})
	}
	for _, g := range topology.GPUs {
		problems = append(problems, g.Problem)
	}
	return printResult(c, exitCodeOfProblems(problems), topology, func(w io.Writer) error { return render.Topology(w, topology) })
}
