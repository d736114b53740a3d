package top

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render"
)

// A textStyle makes a style. A [lipgloss.Style] in a variable would be built at the start of every command.
type textStyle int

// Green, yellow and red are kept for health.
const (
	bold textStyle = iota
	faint
	cyan
	blue
	purple
)

func (s textStyle) Render(text string) string {
	style := lipgloss.NewStyle()
	switch s {
	case bold:
		style = style.Bold(true)
	case faint:
		style = style.Faint(true)
	case cyan:
		style = style.Foreground(lipgloss.Cyan)
	case blue:
		style = style.Foreground(lipgloss.BrightBlue)
	case purple:
		style = style.Foreground(lipgloss.BrightMagenta)
	}
	return style.Render(text)
}

func paint(verdict api.Verdict) string {
	return render.StyleOf(verdict).Render(format.Printable(string(verdict)))
}

func cut(text string, width int) string {
	return ansi.Truncate(text, width, "…")
}

func spaces(count int) string {
	return strings.Repeat(" ", max(0, count))
}

func padRight(text string, width int) string {
	return text + spaces(width-lipgloss.Width(text))
}

func padLeft(text string, width int) string {
	return spaces(width-lipgloss.Width(text)) + text
}

// justify puts texts at the two ends of a line. The left one gives way.
func justify(left, right string, width int) string {
	room := width - lipgloss.Width(right)
	if right == "" || room < 2 {
		return left
	}
	return padRight(cut(left, room-1), room) + right
}

// wrap breaks text into lines that keep clear of the lead. A width of 0 is no limit.
func wrap(lead, text string, width int) []string {
	indent := lipgloss.Width(lead)
	if width == 0 {
		return []string{lead + text}
	}
	lines := strings.Split(ansi.Wrap(text, max(10, width-indent), ""), "\n")
	for i := range lines {
		lines[i] = lead + lines[i]
		lead = spaces(indent)
	}
	return lines
}
