package manual

import (
	"fmt"
	"strings"
)

const fishPreamble = `# fish completion for gpud, from 'gpud completion fish'.

# With no argument, it says whether the command is still to come.
function __gpud_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
    and not contains -- -- $words
end

function __gpud_list
    set -l given (commandline -ct | string replace -r -- '^-[^=]*=' '' | string replace -r -- '[^,]*$' '')
    printf '%s\n' "$given"$argv
end

# It completes the command line that follows --.
function __gpud_other
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words)
    or return
    set -e words[1..$dashes]
    set words (string escape -- $words) (commandline -ct)
    complete -C "$words"
end

complete -c gpud -f
`

// Fish returns the completions for fish.
func Fish(p Program) string {
	var script strings.Builder
	add := func(condition, options string) {
		fmt.Fprintf(&script, "complete -c gpud -n %s%s\n", fishQuote(condition), options)
	}
	script.WriteString(fishPreamble)
	for _, f := range p.root.flags {
		add("__gpud_in", fishFlag(f))
	}
	for _, c := range p.commands {
		script.WriteString("\n")
		add("__gpud_in", " -a "+c.name+" -d "+fishQuote(c.summary))
		for _, f := range c.flags {
			add("__gpud_in "+c.name, fishFlag(f))
		}
		if c.argument.kind == commandLine {
			add("__fish_seen_subcommand_from "+c.name, fishValue(c.argument))
		} else if c.argument.placeholder != "" {
			add("__gpud_in "+c.name, fishValue(c.argument))
		}
	}
	return script.String()
}

func fishFlag(f flag) (options string) {
	for _, name := range f.names {
		if long, ok := strings.CutPrefix(name, "--"); ok {
			options += " -l " + long
		} else {
			options += " -s " + name[1:]
		}
	}
	if f.value.placeholder != "" {
		options += " -r" + fishValue(f.value)
	}
	return options + " -d " + fishQuote(f.usage)
}

func fishValue(v value) string {
	choices := strings.Join(v.choices, " ")
	return [...]string{
		anyText: " -f", oneChoice: " -f -a '" + choices + "'", choiceList: " -f -a '(__gpud_list " + choices + ")'",
		fileName: " -F", directoryName: " -f -a '(__fish_complete_directories)'", commandLine: " -f -a '(__gpud_other)'",
	}[v.kind]
}

func fishQuote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"
}
