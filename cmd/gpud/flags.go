package main

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/worker/limits"
	"github.com/gpud/gpud/internal/workload/checks"
)

// Numbers and durations are taken as text and read here, where the error can say what is wanted.

func gpuFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "gpu", Usage: "only the GPUs in `LIST`: indices as nvidia-smi shows them, UUIDs or their prefixes, PCI addresses"}
}

func jsonFlag() cli.Flag {
	return switchFlag("json", "print one JSON object")
}

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func expectFlag() cli.Flag {
	return &cli.StringFlag{Name: "expect-gpus", Usage: "call the node unhealthy with fewer than `N` GPUs"}
}

func seedFlag() cli.Flag {
	return &cli.StringFlag{Name: "seed", Usage: "replay the run that had seed `N`", DefaultText: "a fresh one"}
}

func timeoutFlag(byDefault string) cli.Flag {
	return &cli.StringFlag{Name: "timeout", Usage: "give up after `DURATION`", DefaultText: byDefault}
}

func formatFlag() cli.Flag {
	return &cli.StringFlag{Name: "format", Usage: "print as `FORM`: line, for a drain reason, or nagios, with its exit codes"}
}

// verdictFlags are read by printReport.
func verdictFlags() []cli.Flag {
	return []cli.Flag{
		jsonFlag(),
		formatFlag(),
		switchFlag("verbose", "show every check and, on a terminal, a map of the SMs"),
		switchFlag("strict", "exit 1 if degraded"),
	}
}

func listOf(c *cli.Context, flag string) []string {
	var items []string
	for _, item := range c.StringSlice(flag) {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

func numberOf(c *cli.Context, flag string, bits int) (api.Optional[uint64], error) {
	if !c.IsSet(flag) {
		return api.Optional[uint64]{}, nil
	}
	number, err := strconv.ParseUint(strings.TrimSpace(c.String(flag)), 10, bits)
	if err != nil {
		return api.Optional[uint64]{}, errcode.Usagef("cannot use --%s %q. Give a whole number from 0, and below 2^%d.", flag, c.String(flag), bits)
	}
	return api.Some(number), nil
}

// expectedGPUsOf returns 0 without the flag.
func expectedGPUsOf(c *cli.Context) (int, error) {
	count, err := numberOf(c, "expect-gpus", 16)
	return int(count.Value), err
}

func seedOf(c *cli.Context) (uint64, error) {
	given, err := numberOf(c, "seed", 53)
	if err != nil {
		return 0, err
	}
	return checks.Seed(given)
}

func durationOf(c *cli.Context, flag string, byDefault time.Duration) (time.Duration, error) {
	if !c.IsSet(flag) {
		return byDefault, nil
	}
	const year = 365 * 24 * time.Hour
	d, err := time.ParseDuration(strings.TrimSpace(c.String(flag)))
	if err != nil || d <= 0 || d > year {
		return 0, errcode.Usagef("cannot use --%s %q. Give a time with its unit, such as 30s, 10m or 2h, above zero and up to a year.", flag, c.String(flag))
	}
	return d, nil
}

func withTimeout(c *cli.Context, byDefault time.Duration) (context.Context, context.CancelFunc, error) {
	timeout, err := durationOf(c, "timeout", limits.Of(c.Context).Timeout(byDefault))
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := awake.WithTimeout(c.Context, timeout)
	return ctx, cancel, nil
}

func conflictsWithJSON(flag string) error {
	return errcode.Usagef("--json and --%s each choose the output. Give only one.", flag)
}

func checkFormat(c *cli.Context) error {
	switch format := c.String("format"); {
	case !c.IsSet("format"):
		return nil
	case format != "line" && format != "nagios":
		return errcode.Usagef("there is no format %q. Choose line or nagios, or use --json.", format)
	case c.Bool("json"):
		return conflictsWithJSON("format")
	}
	return nil
}

func badTime(c *cli.Context, flag string) error {
	return errcode.Usagef(`cannot use --%s %q. Give an age such as 30m, 2h or 7d, or a time such as 03:12, "yesterday 03:12", 2026-03-01 or "2026-03-01 14:30 UTC".`,
		flag, c.String(flag))
}
