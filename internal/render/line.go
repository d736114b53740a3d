package render

import (
	"fmt"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

func headline(r api.Report) string {
	text := r.Detail
	if text == "" {
		text = summary(r) + ", " + kind(r)
	}
	if r.Injected {
		text = "injected: " + text
	}
	return format.Printable(text)
}

// Line is a verdict in at most 80 bytes, newline included, to serve as a drain reason.
func Line(r api.Report) string {
	const most = 79
	line := fmt.Sprintf("gpud %s: %s", r.Verdict, headline(r))
	if len(line) > most {
		line = strings.ToValidUTF8(line[:most-3], "") + "..."
	}
	return line
}

// Nagios returns a plugin's line, and its exit code.
func Nagios(r api.Report) (line string, code int) {
	state, code := "UNKNOWN", 3
	switch r.Verdict {
	case api.Healthy:
		state, code = "OK", 0
	case api.Degraded:
		state, code = "WARNING", 1
	case api.Unhealthy:
		state, code = "CRITICAL", 2
	}
	// A bar would start the performance data.
	return fmt.Sprintf("GPUD %s - %s", state, strings.ReplaceAll(headline(r), "|", "/")), code
}
