// Package manual writes the man page and the shells' completions from the command table.
package manual

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Program is what there is to say of a command table.
type Program struct {
	root     command
	commands []command
}

type command struct {
	name, summary, description string
	flags                      []flag
	argument                   value
}

type flag struct {
	// names have their dashes.
	names            []string
	usage, byDefault string
	value            value
}

// A value follows a flag, or is a command's argument. With no placeholder there is none.
type value struct {
	placeholder string
	kind        kind
	choices     []string
}

// A kind says what a shell can offer for a value.
type kind int

const (
	anyText kind = iota
	oneChoice
	choiceList
	fileName
	directoryName
	commandLine
)

// Describe reads an app that is running. choices gives the values of a flag or, for "", of a command's argument.
func Describe(app *cli.App, choices func(command, flag string) []string) Program {
	describe := func(c *cli.Command) command {
		described := command{name: c.Name, summary: c.Usage, description: c.Description, argument: valueOf(c.ArgsUsage, choices(c.Name, ""))}
		flags := c.VisibleFlags()
		if !slices.Contains(flags, cli.HelpFlag) { // only a command that has run has it
			flags = append(flags, cli.HelpFlag)
		}
		for _, f := range flags {
			described.flags = append(described.flags, describeFlag(f, choices(c.Name, f.Names()[0])))
		}
		return described
	}
	p := Program{root: describe(&cli.Command{Name: app.Name, Usage: app.Usage, Description: app.Description, Flags: app.Flags})}
	for _, c := range app.VisibleCommands() {
		if c.Name != "help" {
			p.commands = append(p.commands, describe(c))
		}
	}
	return p
}

func describeFlag(f cli.Flag, choices []string) (described flag) {
	for _, name := range f.Names() {
		described.names = append(described.names, "--"[:min(len(name), 2)]+name)
	}
	documented := f.(cli.DocGenerationFlag)
	described.usage = strings.ReplaceAll(documented.GetUsage(), "`", "")
	if !documented.TakesValue() {
		return described
	}
	placeholder := "VALUE"
	if parts := strings.Split(documented.GetUsage(), "`"); len(parts) > 2 {
		placeholder = parts[1]
	}
	described.byDefault = documented.GetDefaultText()
	described.value = valueOf(placeholder, choices)
	if _, isList := f.(*cli.StringSliceFlag); isList && described.value.kind == oneChoice {
		described.value.kind = choiceList
	}
	return described
}

func valueOf(placeholder string, choices []string) value {
	v := value{placeholder: placeholder, choices: choices}
	names := func(word string) bool { return strings.Contains(placeholder, word) }
	switch {
	case len(choices) > 0:
		v.kind = oneChoice
	case names("COMMAND"):
		v.kind = commandLine
	case names("DIR"):
		v.kind = directoryName
	case names("FILE"), names("PATH"), names("REPORT"):
		v.kind = fileName
	}
	return v
}

func (c *command) flagNames() (names []string) {
	for _, f := range c.flags {
		names = append(names, f.names...)
	}
	return names
}
