package main

import (
	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/status"
)

const baselineEnd = "the end of the baseline"

func baselineFlag(byDefault string) cli.Flag {
	return &cli.StringFlag{Name: "baseline", Usage: "warn of what falls short of the known-good node's report in `FILE`, or off", DefaultText: byDefault}
}

// baselinePath is empty if the flag is absent or off.
func baselinePath(c *cli.Context) (string, error) {
	switch path := c.String("baseline"); {
	case path == "" && c.IsSet("baseline"):
		return "", errcode.Usagef("the baseline's name is empty. Give a file, or off.")
	case path == "off":
		return "", nil
	default:
		return path, nil
	}
}

// baselineForTests reads that of the flag, or else that of the setting.
func baselineForTests(c *cli.Context, source status.Source) (node.Baseline, error) {
	if !c.IsSet("baseline") {
		return node.ConfiguredBaseline(source.Settings)
	}
	path, err := baselinePath(c)
	if path == "" {
		return node.Baseline{}, err
	}
	return interruptibly(c.Context, baselineEnd, func() (node.Baseline, error) { return node.NamedBaseline(path) })
}

// baselineForFiles returns nil without the flag. The setting is about this machine, and saved reports need not be.
func baselineForFiles(c *cli.Context) (*compare.Baseline, error) {
	path, err := baselinePath(c)
	if path == "" {
		return nil, err
	}
	return interruptibly(c.Context, baselineEnd, func() (*compare.Baseline, error) { return compare.ReadBaseline(path) })
}
