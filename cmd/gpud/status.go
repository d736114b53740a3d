package main

import (
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:        "status",
		Usage:       "say which GPU is faulty, why, and what to do",
		Description: "It asks the daemon, or with none reads NVML, the kernel log and the stored findings. It runs nothing on a GPU.",
		Flags: []cli.Flag{
			gpuFlag(), expectFlag(), timeoutFlag("1m"), socketFlag(), jsonFlag(), formatFlag(),
			switchFlag("verbose", "show in full the findings that are no fault, and every process"),
			switchFlag("strict", "exit 1 if degraded"),
		},
		Action: runStatus,
	}
}

func runStatus(c *cli.Context) error {
	if err := checkFormat(c); err != nil {
		return err
	}
	expected, err := expectedGPUsOf(c)
	if err != nil {
		return err
	}
	ctx, cancel, err := withTimeout(c, time.Minute)
	if err != nil {
		return err
	}
	defer cancel()
	if render.IsTerminal(os.Stderr) { // a monitor may take the first line of both streams for the verdict
		ctx = withStallNotice(ctx)
	}
	source, settingsErr := sourceOf(c)
	st := source.Get(ctx)
	warnIfDaemonStuck(st.Origin, st.DaemonErr)
	if settingsErr != nil && st.Origin != status.FromDaemon {
		return settingsErr
	}
	h := st.Health
	status.Expect(&h, expected)
	if err := health.Narrow(&h, listOf(c, "gpu")); err != nil {
		return err
	}
	if c.IsSet("format") {
		return printReport(c, render.StatusReport(h))
	}
	return printResult(c, exitCodeOf(h.Verdict, c.Bool("strict")), h, func(w io.Writer) error { return render.Status(w, h, c.Bool("verbose")) })
}
