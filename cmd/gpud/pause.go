package main

import (
	"fmt"
	"io"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker/pause"
)

func pauseCommand() *cli.Command {
	return &cli.Command{
		Name:  "pause",
		Usage: "let go of every GPU, so that a reset or a driver upgrade can go ahead",
		Description: "It ends running tests, and returns once no gpud process holds a GPU. If one cannot\n" +
			"be ended in 10 s, it exits 3. The pause outlasts the daemon, but not a reboot.\n" +
			"It needs root, the daemon's user or admin_group; with no daemon, the right to write beside the socket.\n\n" +
			"   sudo gpud pause --for 10m\n   sudo nvidia-smi --gpu-reset -i 0\n   sudo gpud resume",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "for", Usage: "take the GPUs again after `DURATION`", DefaultText: "only on 'gpud resume'"},
			socketFlag(), jsonFlag(),
		},
		Action: runPause,
	}
}

func runPause(c *cli.Context) error {
	duration, err := durationOf(c, "for", 0)
	if err != nil {
		return err
	}
	asking, cancel := awake.WithTimeout(c.Context, pause.Limit+status.AnswerLimit)
	defer cancel()
	state, err := newClient(c.Context).Pause(asking, duration)
	if status.OriginAfter(err) != status.FromDaemon {
		var holders pause.Holders
		holders, err = pause.Begin(c.Context, duration)
		if err == nil {
			state, err = holders.Wait(c.Context)
		}
	}
	if err != nil {
		return err
	}
	until := "'gpud resume'"
	if !state.Until.IsZero() {
		until = state.Until.Local().Format(time.DateTime)
	}
	return printPause(c, state, "Paused until "+until+". No gpud process holds a GPU.")
}

func printPause(c *cli.Context, state api.Pause, text string) error {
	return printResult(c, exitHealthy, state, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, text)
		return err
	})
}
