// Command gpud tests every NVIDIA GPU in a machine for wrong results.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/cmd/gpud/internal/startup"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/version"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
	"github.com/gpud/gpud/kernels"
)

func main() {
	if !isQuery(os.Args) { // which only waits for answers
		startup.UseAllProcessors()
	}
	if len(os.Args) > 1 && os.Args[1] == worker.Command {
		os.Exit(exitStatus(worker.Main(), plainText))
	}
	awake.Start()
	timeLimits, err := limits.Parse(os.Getenv(limits.Variable))
	if err != nil {
		os.Exit(exitStatus(errcode.Usagef("%v.", err), plainText))
	}
	timeLimits = timeLimits.ForCards(host.CountGPUs())
	ctx, interrupt := context.WithCancel(limits.With(context.Background(), timeLimits))
	if isQuery(os.Args) {
		go catchSignals(interrupt) // it starts two threads, and can do so while the daemon answers
	} else {
		catchSignals(interrupt)
	}
	app := newApp()
	err = app.RunContext(ctx, withQueryValues(os.Args))
	os.Exit(exitStatus(err, outputFormOf(app, os.Args[1:])))
}

// catchSignals has the first signal end the work in good order. A second one ends the process.
func catchSignals(interrupt func()) {
	caught, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(caught, func() {
		interrupt() // before stop, which waits: a child that the same signal ends meanwhile would seem to have crashed
		stop()
	})
}

func newApp() *cli.App {
	commands := []*cli.Command{
		selftestCommand(), burnCommand(), benchCommand(), compareCommand(), reportCommand(), listCommand(), topoCommand(), queryCommand(),
		statusCommand(), topCommand(), eventsCommand(), whyCommand(), ackCommand(), explainCommand(),
		runCommand(), selectCommand(), serveCommand(), pauseCommand(), resumeCommand(),
		completionCommand(), manCommand(),
	}
	cli.FlagStringer = flagHelp
	for _, c := range commands {
		c.HideHelpCommand = true
		if c.OnUsageError == nil {
			c.OnUsageError = badFlag
		}
		if c.Before == nil {
			c.Before = prepare
		}
	}
	return &cli.App{
		Name:  "gpud",
		Usage: "test every NVIDIA GPU in this machine for wrong results",
		Description: "Start with 'gpud selftest'. 'gpud COMMAND --help' gives a command's flags.\n\n" +
			"Exit status: 0 healthy or degraded, 1 unhealthy, 2 wrong usage, 3 unknown.",
		Version:  version.String() + " (" + kernels.Architectures + ")",
		Commands: commands,
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return cli.ShowAppHelp(c)
			}
			var names []string
			for _, command := range commands {
				if !command.Hidden {
					names = append(names, command.Name)
				}
			}
			return errcode.Usagef("there is no command %q. Choose from %s.", c.Args().First(), strings.Join(names, ", "))
		},
		OnUsageError: func(c *cli.Context, err error, sub bool) error {
			if flag, ok := strings.CutPrefix(err.Error(), unknownFlag); ok {
				return errcode.Usagef("there is no flag --%s before a command. Put flags after it, and see 'gpud --help'.", flag)
			}
			return badFlag(c, err, sub)
		},
		ExitErrHandler: func(*cli.Context, error) {},
	}
}

var stockFlagHelp = cli.FlagStringer

// flagHelp names a list's flag once. The library would name it again, in brackets.
func flagHelp(f cli.Flag) string {
	names, usage, _ := strings.Cut(stockFlagHelp(f), "\t")
	names, _, _ = strings.Cut(names, " [ ")
	return names + "\t" + usage
}

// unknownFlag is how package flag begins that error.
const unknownFlag = "flag provided but not defined: -"

func badFlag(c *cli.Context, err error, _ bool) error {
	text := strings.NewReplacer(unknownFlag, "there is no flag --", ": -", ": --", "for -", "for --").Replace(err.Error())
	return errcode.Usagef("%s. See '%s --help'.", text, c.Command.HelpName)
}

func prepare(c *cli.Context) error {
	if c.Command.ArgsUsage == "" && c.Args().Present() {
		stray := c.Args().First()
		guess := ""
		if flag := flagFor(c.Command, stray); flag != "" {
			guess = fmt.Sprintf(" Did you mean --%s %s?", flag, stray)
		}
		return errcode.Usagef("%s takes no argument, but got %q.%s See '%s --help'.", c.Command.Name, stray, guess, c.Command.HelpName)
	}
	return locateSocket(c)
}

// prepareTest has a hangup end the work in good order too, so that what it has found is recorded.
// It stays caught, since a closing terminal may send two.
func prepareTest(c *cli.Context) error {
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		c.Context, _ = signal.NotifyContext(c.Context, syscall.SIGHUP)
	}
	return prepare(c)
}

// flagFor names the first of a command's flags that offers value as a choice, if any does.
func flagFor(command *cli.Command, value string) string {
	for _, f := range command.Flags {
		if name := f.Names()[0]; slices.Contains(choices(command.Name, name), value) {
			return name
		}
	}
	return ""
}
