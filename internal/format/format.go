// Package format writes numbers and untrusted text for messages, and parses sizes as people type them.
package format

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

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

// SMs writes sorted ids as "SM 3" or "SMs 3,5-7".
func SMs(ids []int) string {
	if len(ids) == 1 {
		return "SM " + Ranges(ids)
	}
	return "SMs " + Ranges(ids)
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

// Printable escapes whatever could move a cursor or start a new line.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// Label is how messages name a GPU or a MIG instance.
func Label(id api.Identity) string {
	if id.Index < 0 && id.UUID != "" { // it is gone
		return fmt.Sprintf("card %.12s", id.UUID)
	}
	if id.ParentUUID != "" {
		return fmt.Sprintf("gpu %d %.12s", id.Index, id.UUID)
	}
	return fmt.Sprintf("gpu %d", id.Index)
}
