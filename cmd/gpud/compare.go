package main

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/render"
)

const compareExample = "srun --label --ntasks-per-node=1 gpud selftest --seed 1 --json | gpud compare -"

func compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "find the failures and outliers in many nodes' reports",
		ArgsUsage: "REPORT...",
		Description: "A REPORT is a file of the JSON of selftest, burn, report or status, from one node or many, or - for\n" +
			"standard input. Give every self-test the same --seed, so that bits can be compared. It needs no GPU.\n\n" +
			"   " + compareExample + "\n   gpud compare --baseline good.json reports/*.json\n   gpud compare --hostlist reports/*.json",
		Flags: []cli.Flag{
			baselineFlag("off"), switchFlag("hostlist", "print only the suspect nodes' names, as scontrol takes them"),
			jsonFlag(), switchFlag("verbose", "show long lists in full"), switchFlag("strict", "exit 1 if degraded"),
		},
		Action: runCompare,
	}
}

func runCompare(c *cli.Context) error {
	paths, err := argumentsOf(c)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return errcode.Usagef("compare needs reports. Give their files, or - for standard input, as in: %s", compareExample)
	}
	if c.Bool("hostlist") && c.Bool("json") {
		return conflictsWithJSON("hostlist")
	}
	baseline, err := baselineForFiles(c)
	if err != nil {
		return err
	}
	fleet, err := interruptibly(c.Context, "the last report", func() (*compare.Fleet, error) { return readFleet(paths) })
	if err != nil {
		return err
	}
	result, err := fleet.Compare(baseline)
	if err != nil {
		return err
	}
	switch {
	case c.Bool("json"):
		err = render.JSON(os.Stdout, result)
	case c.Bool("hostlist"):
		err = render.Hostlist(os.Stdout, os.Stderr, result)
	default:
		err = render.Comparison(os.Stdout, result, c.Bool("verbose"))
	}
	return afterPrinting(exitCodeOf(result.Verdict, c.Bool("strict")), err)
}

func readFleet(paths []string) (*compare.Fleet, error) {
	var fleet compare.Fleet
	for _, path := range paths {
		if err := readReports(&fleet, path); err != nil {
			return nil, err
		}
	}
	return &fleet, nil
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
