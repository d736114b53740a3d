// Package format writes numbers and untrusted text for messages, and parses sizes as people type them.
package format

import (
	"fmt"
	"strings"

	"github.com/gpud/gpud/api"
)

// Ranges writes sorted numbers as in "0-3,8".
func Ranges(numbers []int) string {
	var parts []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		part := fmt.Sprint(numbers[first])
		if last > first {
			part += fmt.Sprint("-", numbers[last])
		}
		parts = append(parts, part)
		first = last + 1
	}
	return strings.Join(parts, ",")
}

// Count writes "1 GPU" or "2 GPUs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Bytes writes a size in binary units, as in "139.2 GiB".
func Bytes[T int | uint64](n T) string {
	size, unit := float64(n), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + unit
}

// Reading writes a value by a pattern such as "%d MHz", or a dash if there is none. It is safe to print.
func Reading[T any](o api.Optional[T], pattern string) string {
	if !o.Valid {
		return "-"
	}
	return Printable(fmt.Sprintf(pattern, o.Value))
}

// Span writes seconds in the largest unit of which there are two, as in "90 s" or "3 min".
func Span(seconds float64) string {
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"d", 86400}, {"h", 3600}, {"min", 60}} {
		if seconds >= 2*unit.seconds {
			return fmt.Sprint(int(seconds/unit.seconds), " ", unit.name)
		}
	}
	return fmt.Sprint(max(0, int(seconds)), " s")
}
