package manual

import (
	"fmt"
	"strings"
)

const manPage = `.TH GPUD 1 "%s" "gpud %s" "User Commands"
.nh
.ad l
.SH NAME
gpud \- %s
.SH SYNOPSIS
.B gpud
.I COMMAND
.RI [ FLAG ...]
.SH DESCRIPTION
.B gpud selftest
checks each GPU's answers against the host's, and names the faulty part.
.B gpud serve
keeps watching the GPUs.
It needs only the NVIDIA driver, and never resets a GPU or changes its settings.
.SH OPTIONS
%s.SH COMMANDS
%s.SH EXIT STATUS
%s.SH ENVIRONMENT
A flag beats the environment, which beats the settings file.
.TP
.B CUDA_VISIBLE_DEVICES
limits the commands that run something on a GPU
.TP
.BR GPUD_CONFIG ", " GPUD_SOCKET ", " GPUD_STATE_DIR ", " GPUD_LOCK_DIR
move the four paths below
.SH FILES
.TP
.I /etc/gpud/gpud.toml
the settings, all optional
.TP
.I /run/gpud/gpud.sock
the daemon's socket
.TP
.I /var/lib/gpud
the daemon's history
.TP
.I /run/lock/gpud
leases on GPUs
.SH SEE ALSO
.BR nvidia\-smi (1),
and the full manual in
.IR /usr/share/doc/gpud .
`

// Man returns the page gpud(1).
func Man(p Program, version, date string) string {
	var commands strings.Builder
	for _, c := range p.commands {
		fmt.Fprintf(&commands, ".SS gpud %s\n", roff(strings.TrimSpace(c.name+" "+c.argument.placeholder)))
		commands.WriteString(manParagraphs(strings.ToUpper(c.summary[:1])+c.summary[1:]+".\n\n"+c.description) + manFlags(c.flags, "--help"))
	}
	_, statuses, _ := strings.Cut(p.root.description, "Exit status: ")
	return fmt.Sprintf(manPage, date, roff(version), roff(p.root.summary), manFlags(p.root.flags, ""), &commands, manParagraphs(statuses))
}

func manFlags(flags []flag, except string) string {
	var text strings.Builder
	for _, f := range flags {
		if f.names[0] == except {
			continue
		}
		text.WriteString(".TP\n\\fB" + roff(strings.Join(f.names, ", ")) + `\fR`)
		if f.value.placeholder != "" {
			text.WriteString(` \fI` + roff(f.value.placeholder) + `\fR`)
		}
		text.WriteString("\n" + roff(f.usage) + "\n")
		if f.byDefault != "" {
			// A long list may break after its commas.
			text.WriteString("(default: " + strings.ReplaceAll(roff(f.byDefault), ",", `,\:`) + ")\n")
		}
	}
	return text.String()
}

// manParagraphs keeps the lines of a paragraph that is laid out with spaces, as examples are.
func manParagraphs(description string) string {
	var paragraphs []string
	for paragraph := range strings.SplitSeq(strings.TrimRight(description, "\n"), "\n\n") {
		separator := "\n"
		if strings.Contains(paragraph, "   ") {
			separator = "\n.br\n"
		}
		var lines []string
		for line := range strings.Lines(paragraph) {
			lines = append(lines, roff(strings.TrimSpace(line)))
		}
		paragraphs = append(paragraphs, strings.Join(lines, separator)+"\n")
	}
	return strings.Join(paragraphs, ".PP\n")
}

// roff escapes one line, so that it prints as it could be typed.
func roff(line string) string {
	line = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`).Replace(line)
	if strings.HasPrefix(line, ".") {
		return `\&` + line
	}
	return line
}
