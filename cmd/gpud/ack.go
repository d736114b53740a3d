package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/render"
)

func ackCommand() *cli.Command {
	return &cli.Command{
		Name:  "ack",
		Usage: "clear findings that have been dealt with, and keep their history",
		Description: "Give --gpu, --code or both, or else --all. It needs root or the daemon's user or, while the\n" +
			"daemon runs, admin_group. It exits 1 if a chosen finding still stands, as one does that the GPU\n" +
			"itself goes on reporting.\n\n" +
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
	source, _ := sourceOf(c) // the source knows of an error in the settings
	answer, err := source.Ack(c.Context, newClient(c.Context), request)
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
