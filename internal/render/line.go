package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

func headline(r api.Report) string {
	text := r.Detail
	if text == "" {
		text = summary(r) + ", " + describeRun(r)
	}
	if r.Injected {
		text = "injected: " + text
	}
	return format.Printable(text)
}

// Line is a verdict in at most 80 bytes, newline included, to serve as a drain reason.
func Line(r api.Report) string {
	const most = 79
	return shorten(fmt.Sprintf("gpud %s: %s", r.Verdict, headline(r)), most)
}

// shorten gives up the least useful words first: the last clauses, which hold advice and particulars, then the articles, then the last words.
func shorten(line string, most int) string {
	for len(line) > most {
		end := max(strings.LastIndex(line, ". "), strings.LastIndex(line, "; "), strings.LastIndex(line, ", and "), strings.LastIndex(line, ", so "))
		if end < 0 {
			break
		}
		line = line[:end]
	}
	if len(line) > most {
		line = strings.NewReplacer(" the ", " ", " a ", " ", " an ", " ").Replace(strings.TrimSuffix(line, "."))
	}
	if len(line) <= most {
		return line
	}
	const ellipsis = "..."
	line = line[:most-len(ellipsis)+1]
	end := strings.LastIndex(line, " ")
	if end < most/2 { // one long word is better cut than dropped
		end = len(line) - 1
	}
	return strings.TrimRight(strings.ToValidUTF8(line[:end], ""), ",:") + ellipsis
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

// StatusReport puts health in the form that [Line] and [Nagios] take.
func StatusReport(h api.Health) api.Report {
	r := api.Report{Outcome: h.Outcome}
	if all := locatedFindings(h); len(all) > 0 && all[0].Severity != api.SeverityInfo && h.Verdict != api.Unknown {
		// The action comes first, since the line may be cut short.
		r.Detail = fmt.Sprintf("%s: %s: %s", locationsOf(all[0], all), all[0].Action, all[0].Summary)
	}
	r.Detail = cmp.Or(r.Detail, format.Count(len(h.GPUs), "GPU"))
	return r
}
