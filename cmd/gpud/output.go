package main

import (
	"flag"
	"io"

	"github.com/urfave/cli/v2"
)

// An outputForm is how the caller asked to be answered, which an error must follow too.
type outputForm int

const (
	plainText outputForm = iota
	jsonObject
	nagiosLine
	shellCode
)

// outputFormOf parses the arguments by the command's own flags. Unlike the command, it goes
// on past a mistake, since the flag that chooses the form may come after that.
func outputFormOf(app *cli.App, args []string) outputForm {
	var command *cli.Command
	if len(args) > 0 {
		command = app.Command(args[0])
	}
	flags := flagSetOf(command)
	for len(args) > 0 {
		_ = flags.Parse(args)
		args = args[max(1, len(args)-flags.NArg()):]
	}

	isOn := func(name string) bool {
		f := flags.Lookup(name)
		return f != nil && f.Value.String() == "true"
	}
	switch {
	case isOn("export"), isOn("restore"):
		return shellCode
	case flags.Lookup("format").Value.String() == "nagios":
		return nagiosLine
	case isOn("json"):
		return jsonObject
	}
	return plainText
}

// flagSetOf takes any value for each of a command's flags. It has --json and --format even if the command lacks them, or is nil.
func flagSetOf(command *cli.Command) *flag.FlagSet {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.Usage = func() {}
	set.Bool("json", false, "")
	set.String("format", "", "")
	if command == nil {
		return set
	}
	for _, f := range command.Flags {
		_, isSwitch := f.(*cli.BoolFlag)
		for _, name := range f.Names() {
			switch {
			case set.Lookup(name) != nil:
			case isSwitch:
				set.Bool(name, false, "")
			default:
				set.String(name, "", "")
			}
		}
	}
	return set
}
