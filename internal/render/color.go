package render

import (
	"io"
	"os"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/render/hidestdout"
)

// Lip Gloss has been initialised by now, since this package imports it.
func init() {
	hidestdout.Restore()
}

// HasColor reports whether to colour what is written to w. It goes by the environment, and asks the terminal nothing.
func HasColor(w io.Writer) bool {
	switch force := os.Getenv("CLICOLOR_FORCE"); {
	case os.Getenv("NO_COLOR") != "":
		return false
	case force != "" && force != "0":
		return true
	}
	return IsTerminal(w) && os.Getenv("CLICOLOR") != "0" && colorprofile.Env(os.Environ()) >= colorprofile.ANSI
}

// StyleOf returns the colour of a verdict or a status. It is one of the terminal's own, so it suits any background.
func StyleOf[T api.Verdict | api.Status](kind T) lipgloss.Style {
	style := lipgloss.NewStyle()
	switch string(kind) {
	case string(api.Healthy), string(api.Pass):
		return style.Foreground(lipgloss.Green)
	case string(api.Degraded), string(api.Warn):
		return style.Foreground(lipgloss.Yellow)
	case string(api.Unhealthy), string(api.Fail):
		return style.Foreground(lipgloss.Red).Bold(true)
	case string(api.Skip):
		return style.Faint(true)
	}
	return style.Foreground(lipgloss.Magenta)
}
