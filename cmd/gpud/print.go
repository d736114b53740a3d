package main

import (
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render"
)

// printResult prints value for --json, or else its text, and returns the command's exit status.
func printResult(c *cli.Context, exit exitCode, value any, writeText func(io.Writer) error) error {
	if c.Bool("json") {
		return afterPrinting(exit, render.JSON(os.Stdout, value))
	}
	return afterPrinting(exit, writeText(os.Stdout))
}

// printReport returns the command's exit status.
func printReport(c *cli.Context, report api.Report) error {
	exit := exitCodeOf(report.Verdict, c.Bool("strict"))
	switch c.String("format") {
	case "line":
		_, err := fmt.Println(render.Line(report))
		return afterPrinting(exit, err)
	case "nagios":
		line, code := render.Nagios(report)
		_, err := fmt.Println(line)
		return afterPrinting(exitCode(code), err)
	}
	return printResult(c, exit, report, func(w io.Writer) error { return render.Report(w, report, c.Bool("verbose")) })
}

// afterPrinting never lets a failure to print turn a bad verdict into another, nor pass unnoticed.
func afterPrinting(exit exitCode, err error) error {
	if err == nil {
		return exit
	}
	fmt.Fprintln(os.Stderr, "gpud: cannot print the report:", err)
	if exit == exitHealthy {
		return exitUnknown
	}
	return exit
}

func printNotes(notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, "gpud:", format.Printable(note))
	}
}
