package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/suite"
)

const compareExample = "srun --label --ntasks-per-node=1 gpud selftest --seed 1 --json | gpud compare -"

func compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "find the failures and outliers in many nodes' self-test reports",
		ArgsUsage: "REPORT...",
		Description: "A REPORT is a file of what 'gpud selftest --json' printed on one node or many, or - for standard\n" +
			"input. Give every node the same --seed, so that their bits can be compared. It needs no GPU.\n\n" +
			"   " + compareExample + "\n   gpud compare reports/*.json",
		Flags:  []cli.Flag{jsonFlag(), switchFlag("verbose", "show long lists in full"), switchFlag("strict", "exit 1 if degraded")},
		Action: runCompare,
	}
}

func runCompare(c *cli.Context) error {
	paths, err := reportPaths(c)
	if err != nil {
		return err
	}
	fleet, err := readFleet(c.Context, paths)
	if err != nil {
		return err
	}
	result := fleet.Compare()
	if c.Bool("json") {
		err = render.PrintableJSON(os.Stdout, result)
	} else {
		err = render.Comparison(os.Stdout, result, c.Bool("verbose"))
	}
	return afterPrinting(statusOf(result.Verdict, c.Bool("strict")), err)
}

// reportPaths takes the flags that follow a path too, where the flag parser has stopped.
func reportPaths(c *cli.Context) (paths []string, err error) {
	for i, arg := range c.Args().Slice() {
		if i == 0 || arg == "-" || !strings.HasPrefix(arg, "-") {
			paths = append(paths, arg)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !hasValue {
			value = "true"
		}
		if name != "json" && name != "strict" && name != "verbose" || c.Set(name, value) != nil {
			return nil, suite.Usagef("cannot use %q. See 'gpud compare --help'.", arg)
		}
	}
	if len(paths) == 0 {
		return nil, suite.Usagef("compare needs reports. Give their files, or - for standard input, as in: %s", compareExample)
	}
	return paths, nil
}

// readFleet gives way to a signal, which a read from a pipe or a terminal would not.
func readFleet(ctx context.Context, paths []string) (*compare.Fleet, error) {
	var fleet compare.Fleet
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < len(paths) && err == nil; i++ {
			err = readReports(&fleet, paths[i])
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, &api.Problem{Code: api.ReasonInterrupted, Message: "interrupted before the last report."}
	case err := <-done:
		return &fleet, err
	}
}

func readReports(fleet *compare.Fleet, path string) error {
	if path == "-" {
		return fleet.Read("standard input", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		fleet.Skip(path, errors.Unwrap(err).Error()+". Give a file that you may read.")
		return nil
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		fleet.Skip(path, "it is a directory. Give its files, as in DIRECTORY/*.json.")
		return nil
	}
	return fleet.Read(path, file)
}
