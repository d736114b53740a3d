package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/render/query"
	"github.com/gpud/gpud/internal/status"
)

const defaultFields = "index,name,memory.used,memory.total,utilization.gpu,temperature.gpu,power.draw"

func queryCommand() *cli.Command {
	return &cli.Command{
		Name:  "query",
		Usage: "print live values, as nvidia-smi --query-gpu does",
		Description: "It answers from the daemon's last sample, or reads the devices if no daemon runs.\n" +
			"It exits 1 if a card is lost or hung.\n\n" +
			"   gpud query --fields index,memory.free --format csv,noheader,nounits",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "fields", Aliases: []string{"query-gpu"}, Usage: "print these `FIELDS`", DefaultText: defaultFields},
			&cli.StringSliceFlag{Name: "format", Usage: "print as `FORM`: csv, with noheader or nounits if you like"},
			&cli.StringSliceFlag{Name: "gpu", Aliases: []string{"i", "id"}, Usage: "only the GPUs in `LIST`: indices, UUIDs or their prefixes, PCI addresses"},
			switchFlag("list-fields", "show the names of all fields"),
			timeoutFlag("1m"), socketFlag(), jsonFlag(),
		},
		Action: runQuery,
	}
}

func runQuery(c *cli.Context) error {
	if c.Bool("list-fields") {
		return afterPrinting(exitHealthy, render.Fields(os.Stdout, query.Fields()))
	}
	if c.Bool("json") && c.IsSet("format") {
		return errcode.Usagef("--json and --format each choose the output. Give only one.")
	}
	names := strings.Split(defaultFields, ",")
	if c.IsSet("fields") {
		names = listOf(c, "fields")
	}
	q, err := query.Parse(names)
	if err != nil {
		return err
	}
	format, err := query.ParseFormat(listOf(c, "format"))
	if err != nil {
		return err
	}
	ctx, cancel, err := withTimeout(c, time.Minute)
	if err != nil {
		return err
	}
	defer cancel()

	read, err := status.Values(ctx, newClient(ctx), q.IsLive(), q.Keys())
	warnIfDaemonStuck(read.Origin, read.DaemonErr)
	if err != nil {
		return err
	}
	chosen, err := identity.Named(read.GPUs, listOf(c, "gpu"))
	if err != nil {
		return err
	}
	rows := query.Rows(read.GPUs, chosen, read.Samples.GPUs)
	if c.Bool("json") {
		var objects []map[string]any
		objects, err = q.Objects(rows)
		if err == nil {
			err = render.JSON(os.Stdout, map[string]any{"gpus": objects})
		}
	} else {
		_, err = os.Stdout.WriteString(q.CSV(rows, format))
	}
	return afterPrinting(warnOfRows(rows, read.Samples.PollIntervalSeconds), err)
}

// warnOfRows says what CSV has no room for, and returns the exit status.
func warnOfRows(rows []query.Row, pollSeconds float64) exitCode {
	const lateSeconds = 5
	worst := api.Outcome{Verdict: api.Healthy}
	for _, r := range rows {
		if problem := r.GPU.Problem; problem != nil {
			fmt.Fprintf(os.Stderr, "gpud: gpu %d: %s\n", r.GPU.Index, format.Printable(problem.Message))
			worst = health.Worst(worst, errcode.Outcome(problem))
		} else if r.Sample.AgeSeconds > pollSeconds+lateSeconds {
			fmt.Fprintf(os.Stderr, "gpud: gpu %d is slow to answer, and its values are %.0f s old.\n", r.GPU.Index, r.Sample.AgeSeconds)
		}
	}
	return exitCodeOf(worst.Verdict, false)
}
