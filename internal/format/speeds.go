package format

import (
	"fmt"
	"strings"
)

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

// Decimals says how many to give a speed that has been scaled by its [Prefix].
func Decimals(scaled float64) int {
	if scaled < 100 {
		return 1
	}
	return 0
}

// Rate writes bytes a second in decimal gigabytes.
func Rate(bytesPerSecond float64) string {
	return Gigabytes(bytesPerSecond) + " GB/s"
}

// Gigabytes is [Rate] without its unit, for a table that gives that once.
func Gigabytes(bytesPerSecond float64) string {
	return fmt.Sprintf("%.*f", Decimals(bytesPerSecond/1e9), bytesPerSecond/1e9)
}

// Gigabits writes a network port's speed, as in "400 Gb/s".
func Gigabits(bitsPerSecond float64) string {
	return fmt.Sprintf("%.4g Gb/s", bitsPerSecond/1e9)
}

// FLOPS writes floating-point operations a second, as in "646 TFLOP/s".
func FLOPS(perSecond float64) string {
	scale, prefix := Prefix(perSecond, FLOPSUnit)
	return fmt.Sprintf("%.*f %s%s", Decimals(perSecond/scale), perSecond/scale, prefix, FLOPSUnit)
}

// Watts writes a power, as in "700 W".
func Watts(watts float64) string {
	return fmt.Sprintf("%.0f W", watts)
}

// Megahertz writes a clock, as in "1980 MHz".
func Megahertz(megahertz float64) string {
	return fmt.Sprintf("%.0f MHz", megahertz)
}

// Measurement writes a speed, a clock or a temperature in the unit that ends its key.
func Measurement(key string, value float64) string {
	switch {
	case strings.HasSuffix(key, "_flops"):
		return FLOPS(value)
	case strings.HasSuffix(key, "_mhz"):
		return Megahertz(value)
	case strings.HasSuffix(key, "_celsius"):
		return fmt.Sprintf("%.0f °C", value)
	}
	return Rate(value)
}
