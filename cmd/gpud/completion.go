package main

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/cmd/gpud/internal/manual"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/render/query"
	"github.com/gpud/gpud/internal/version"
	"github.com/gpud/gpud/internal/workload/bench"
	"github.com/gpud/gpud/internal/workload/checks"
)

const shellNames = "bash, zsh or fish"

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a shell's completions for gpud",
		ArgsUsage: "SHELL",
		Description: "SHELL is " + shellNames + ". The packages install all three.\n\n" +
			"   source <(gpud completion bash)\n   gpud completion fish | source",
		Before: withoutSettings,
		Action: func(c *cli.Context) error {
			shell := strings.Join(c.Args().Slice(), " ")
			script, ok := map[string]func(manual.Program) string{"bash": manual.Bash, "zsh": manual.Zsh, "fish": manual.Fish}[shell]
			if shell == "" {
				return errcode.Usagef("completion needs a shell. Name one: %s.", shellNames)
			} else if !ok {
				return errcode.Usagef("there are no completions for %q. Name one shell: %s.", shell, shellNames)
			}
			_, err := os.Stdout.WriteString(script(manual.Describe(c.App, choices)))
			return afterPrinting(exitHealthy, err)
		},
	}
}

// manCommand is for 'make dist'.
func manCommand() *cli.Command {
	return &cli.Command{
		Name:   "__man",
		Hidden: true,
		Before: withoutSettings,
		Action: func(c *cli.Context) error {
			_, err := os.Stdout.WriteString(manual.Man(manual.Describe(c.App, choices), version.String(), c.Args().First()))
			return afterPrinting(exitHealthy, err)
		},
	}
}

// withoutSettings keeps a bad settings file from spoiling the start of every shell.
func withoutSettings(*cli.Context) error {
	return nil
}

// choices returns the values to offer for a flag or, with no flag, for a command's argument.
func choices(command, flag string) []string {
	switch command + " " + flag {
	case "selftest level":
		return []string{string(api.Quick), string(api.Standard), string(api.Deep)}
	case "selftest only", "selftest inject":
		return checks.Names()
	case "bench only":
		return bench.Checks()
	case "selftest format", "burn format", "status format":
		return []string{"line", "nagios"}
	case "query format":
		return []string{"csv", "noheader", "nounits"}
	case "query fields":
		var names []string
		for _, field := range query.Fields() {
			names = append(names, field.Names[0])
		}
		return names
	case "run require", "select require":
		return strings.Split(featureNames, ", ")
	case "serve log-level":
		return []string{"debug", "info", "warn", "error"}
	case "serve selftest-interval":
		return []string{"off"}
	case "completion ":
		return []string{"bash", "zsh", "fish"}
	}
	return nil
}
