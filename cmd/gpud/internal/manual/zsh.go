package manual

import (
	"fmt"
	"strings"

	"github.com/gpud/gpud/internal/format"
)

const zshScript = `#compdef gpud
# zsh completion for gpud, from 'gpud completion zsh'.

_gpud() {
	if ((CURRENT == 2)); then
		local -a commands=(%s
		)
		_arguments%s \
			'1:command:{_describe command commands}'
		return
	fi
	shift words
	((CURRENT--))
	case $words[1] in
%s	esac
}

# It is either loaded from fpath, or sourced.
if [[ $funcstack[1] == _gpud ]]; then
	_gpud "$@"
else
	compdef _gpud gpud
fi
`

// Zsh returns the completions for zsh.
func Zsh(p Program) string {
	var commands, cases strings.Builder
	for _, c := range p.commands {
		commands.WriteString("\n\t\t\t" + format.ShellQuote(c.name+":"+c.summary))
		fmt.Fprintf(&cases, "\t%s)\n\t\t_arguments -S%s\n\t\t;;\n", c.name, zshSpecs(c))
	}
	return fmt.Sprintf(zshScript, &commands, zshSpecs(p.root), &cases)
}

// zshSpecs returns the arguments of _arguments, each on a line of its own.
func zshSpecs(c command) string {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	action := func(v value) string {
		choices := strings.Join(v.choices, " ")
		return ":" + escape(v.placeholder) + ":" + [...]string{
			anyText: " ", oneChoice: "(" + choices + ")", choiceList: "_sequence compadd - " + choices,
			fileName: "_files", directoryName: "_files -/", commandLine: "_normal",
		}[v.kind]
	}
	var specs strings.Builder
	add := func(spec string) { specs.WriteString(" \\\n\t\t\t" + format.ShellQuote(spec)) }
	for _, f := range c.flags {
		for _, name := range f.names {
			if f.value.placeholder == "" {
				add(name + "[" + escape(f.usage) + "]")
			} else {
				add(name + "=[" + escape(f.usage) + "]" + action(f.value))
			}
		}
	}
	if c.argument.kind == commandLine {
		add("(-)*::" + action(c.argument)) // the colons hide gpud's own words from _normal
	} else if c.argument.placeholder != "" {
		add("*" + action(c.argument))
	}
	return specs.String()
}
