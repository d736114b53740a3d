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

// The units of speeds, which take a [Prefix].
const (
	RateUnit  = "B/s"
	FLOPSUnit = "FLOP/s"
)

// Prefix returns the decimal prefix with which to write a speed, and what it stands for. Bytes always come in gigabytes.
func Prefix(speed float64, unit string) (scale float64, prefix string) {
	switch {
	case unit == RateUnit, speed >= 1e9 && speed < 1e12:
		return 1e9, "G"
	case speed < 1e9:
		return 1e6, "M"
	default:
		return 1e12, "T"
	}
}

// Rate writes bytes a second in decimal gigabytes.
func Rate(bytesPerSecond float64) string {
	return Gigabytes(bytesPerSecond) + " GB/s"
}

// Gigabytes is [Rate] without its unit, for a table that gives that once.
func Gigabytes(bytesPerSecond float64) string {
	if bytesPerSecond < 100e9 {
		return fmt.Sprintf("%.1f", bytesPerSecond/1e9)
	}
	return fmt.Sprintf("%.0f", bytesPerSecond/1e9)
}

// FLOPS writes floating-point operations a second, as in "646 TFLOP/s".
func FLOPS(perSecond float64) string {
	scale, prefix := Prefix(perSecond, FLOPSUnit)
	rate, unit := perSecond/scale, prefix+FLOPSUnit
	if rate < 10 {
		return fmt.Sprintf("%.1f %s", rate, unit)
	}
	return fmt.Sprintf("%.0f %s", rate, unit)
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
