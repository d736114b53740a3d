package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
)

func ackCommand() *cli.Command {
	return &cli.Command{
		Name:  "ack",
		Usage: "clear findings that have been dealt with, and keep their history",
		Description: "Give --gpu, --code or both, or else --all. It needs the daemon, and root, the daemon's user\n" +
			"or admin_group. It exits 1 if a chosen finding still stands, as one does that the GPU itself\n" +
			"goes on reporting.\n\n" +
			"   sudo gpud ack --gpu 3 --note 'reseated, ticket 4411'",
		Flags: []cli.Flag{
			gpuFlag(),
			&cli.StringSliceFlag{Name: "code", Usage: "only the findings with these `CODES`, as 'gpud status' shows them"},
			switchFlag("all", "every finding of the node and its GPUs"),
			&cli.StringFlag{Name: "note", Usage: "keep `TEXT` in the history"},
			socketFlag(), jsonFlag(),
		},
		Action: runAck,
	}
}

func runAck(c *cli.Context) error {
	request := api.AckRequest{GPUs: listOf(c, "gpu"), Codes: listOf(c, "code"), All: c.Bool("all"), Note: c.String("note")}
	if request.All == (len(request.GPUs)+len(request.Codes) > 0) {
		return errcode.Usagef("say what to acknowledge: give --gpu, --code or both, or else --all. 'gpud status' shows the findings.")
	}
	asking, cancel := awake.WithTimeout(c.Context, status.RecordLimit)
	defer cancel()
	answer, err := newClient(c.Context).Ack(asking, request)
	if err != nil {
		return err
	}
	exit := exitHealthy
	if len(answer.Standing) > 0 {
		exit = exitUnhealthy
	}
	if c.Bool("json") {
		return afterPrinting(exit, render.PrintableJSON(os.Stdout, answer))
	}
	return afterPrinting(exit, render.Acknowledgement(os.Stdout, answer))
}
