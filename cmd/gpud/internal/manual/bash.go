package manual

import (
	"fmt"
	"strings"
)

// It needs nothing from the bash-completion package, but uses that to complete another command's line.
const bashScript = `# bash completion for gpud, from 'gpud completion bash'.

_gpud() {
	local word=$2 flag=${COMP_WORDS[COMP_CWORD - 1]} flags='' kind='' choices='' given='' i
	# bash makes three words of --flag=value.
	if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
		word=''
	elif [[ $flag == = ]]; then
		flag=${COMP_WORDS[COMP_CWORD - 2]}
	fi

	if ((COMP_CWORD == 1)); then
		flags='%s' kind=choice choices='%s'
	else
		case ${COMP_WORDS[1]} in
%s		esac
	fi

	if [[ $kind == program ]]; then
		for ((i = 2; i < COMP_CWORD; i++)); do
			[[ ${COMP_WORDS[i]} == -- ]] || continue
			if declare -F _command_offset >/dev/null; then
				_command_offset $((i + 1))
				return
			fi
			flags=''
			((i + 1 == COMP_CWORD)) || kind=files
			break
		done
	fi
	if [[ $word == -* || -z $kind ]]; then
		kind=choice choices=$flags
	fi
	case $kind in
	choice) mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word") ;;
	list)
		[[ $word != *,* ]] || given=${word%%,*},
		mapfile -t COMPREPLY < <(compgen -P "$given" -W "$choices" -- "${word##*,}")
		;;
	files) compopt -o default ;;
	directory) compopt -o dirnames ;;
	program) mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
	esac
}

complete -F _gpud gpud
`

// Bash returns the completions for bash.
func Bash(p Program) string {
	var names []string
	var cases strings.Builder
	for _, c := range p.commands {
		names = append(names, c.name)
		fmt.Fprintf(&cases, "\t\t%s)\n\t\t\tflags='%s'\n\t\t\tcase $flag in\n", c.name, strings.Join(c.flagNames(), " "))
		for _, f := range c.flags {
			if f.value.placeholder != "" {
				fmt.Fprintf(&cases, "\t\t\t%s) %s ;;\n", strings.Join(f.names, " | "), bashValue(f.value))
			}
		}
		if c.argument.placeholder != "" {
			fmt.Fprintf(&cases, "\t\t\t*) %s ;;\n", bashValue(c.argument))
		}
		cases.WriteString("\t\t\tesac\n\t\t\t;;\n")
	}
	return fmt.Sprintf(bashScript, strings.Join(p.root.flagNames(), " "), strings.Join(names, " "), &cases)
}

func bashValue(v value) string {
	kinds := [...]string{anyText: "text", oneChoice: "choice", choiceList: "list", fileName: "files", directoryName: "directory", commandLine: "program"}
	if len(v.choices) == 0 {
		return "kind=" + kinds[v.kind]
	}
	return fmt.Sprintf("kind=%s choices='%s'", kinds[v.kind], strings.Join(v.choices, " "))
}
