package main

import (
	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker/pause"
)

func resumeCommand() *cli.Command {
	return &cli.Command{
		Name:   "resume",
		Usage:  "end a pause, and find the GPUs afresh",
		Flags:  []cli.Flag{socketFlag(), jsonFlag()},
		Action: runResume,
	}
}

func runResume(c *cli.Context) error {
	asking, cancel := awake.WithTimeout(c.Context, status.AnswerLimit)
	defer cancel()
	err := newClient(c.Context).Resume(asking)
	if status.OriginAfter(err) != status.FromDaemon {
		err = pause.End(c.Context)
	}
	if err != nil {
		return err
	}
	return printPause(c, api.Pause{}, "Resumed.")
}
