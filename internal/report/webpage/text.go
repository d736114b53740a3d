package webpage

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// tone gives the class that draws a verdict, a status or a severity, each with a shape of its own.
func tone(value any) string {
	switch fmt.Sprint(value) {
	case "healthy", "pass":
		return "good"
	case "degraded", "warn", "warning":
		return "warn"
	case "unhealthy", "fail", "critical":
		return "bad"
	case "skip", "info", "":
		return "none"
	}
	return "unsure"
}

func stamp(t time.Time) string {
	return t.UTC().Format(time.DateTime) + " UTC"
}

func stampOf(t api.Optional[time.Time]) string {
	if !t.Valid {
		return ""
	}
	return stamp(t.Value)
}

// sentence starts with a capital, unless its first word is a name that has none.
func sentence(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if text == "" || text[0] < 'a' || text[0] > 'z' || strings.HasPrefix(first, "gpu") || strings.HasSuffix(first, ":") {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

const outOfRange = "out of range"

func span(seconds float64) string {
	switch {
	case seconds < 0 || seconds > 1e9:
		return "a time " + outOfRange
	case seconds == 0:
		return "no time recorded"
	case seconds < 0.0995:
		return fmt.Sprintf("%.0f ms", max(1, seconds*1000))
	case seconds < 10:
		return fmt.Sprintf("%.1f s", seconds)
	}
	return format.Span(math.Round(seconds))
}
