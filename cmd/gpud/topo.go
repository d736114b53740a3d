package main

import (
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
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

	worst := api.Outcome{Verdict: api.Healthy}
	if topology.Problem != nil {
		worst.Verdict = api.Unknown // a call about two cards convicts neither
	}
	for _, g := range topology.GPUs {
		if g.Problem != nil {
			worst = health.Worst(worst, errcode.Outcome(g.Problem))
		}
	}
	if c.Bool("json") {
		err = render.JSON(os.Stdout, topology)
	} else {
		err = render.Topology(os.Stdout, topology)
	}
	return afterPrinting(exitCodeOf(worst.Verdict, false), err)
}
