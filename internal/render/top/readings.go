package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render"
)

// A reading is a value that has a column and a graph.
type reading int

const (
	utilization reading = iota
	tensor
	memory
	power
	temperature
	clock
	readingCount
)

func (r reading) heading() string {
	return [...]string{"UTIL", "TENSOR", "MEMORY", "POWER", "TEMP", "MHz"}[r]
}

func (r reading) name() string {
	return [...]string{"Utilization", "Tensor activity", "Memory", "Power", "Temperature", "SM clock, MHz"}[r]
}

func (r reading) style() textStyle {
	return [...]textStyle{cyan, purple, blue, faint, faint, faint}[r]
}

// text has the same width whatever the load, so that the columns stand still.
func (r reading) text(s *api.Sample) string {
	switch r {
	case utilization:
		return padLeft(format.Reading(s.UtilizationPercent, "%d%%"), 4)
	case tensor:
		return padLeft(format.Reading(s.TensorActivityPercent, "%.0f%%"), 4)
	case memory:
		return memoryText(s)
	case power:
		limit := format.Reading(s.PowerLimitWatts, "%.0f")
		if !s.PowerWatts.Valid {
			return "-"
		}
		return fmt.Sprintf("%*.0f/%sW", len(limit), s.PowerWatts.Value, limit)
	case temperature:
		return padLeft(format.Reading(s.TemperatureCelsius, "%dC"), 3)
	default:
		return padLeft(format.Reading(s.SMClockMHz, "%d"), 4)
	}
}

// totalMemory is what nvidia-smi calls the total.
func totalMemory(s *api.Sample) float64 {
	return float64(s.MemoryUsedBytes.Value + s.MemoryFreeBytes.Value + s.MemoryReservedBytes.Value)
}

func memoryText(s *api.Sample) string {
	const mebibyte, gibibyte = 1 << 20, 1 << 30
	used := float64(s.MemoryUsedBytes.Value)
	switch total := totalMemory(s); {
	case !s.MemoryUsedBytes.Valid:
		return "-"
	case total < gibibyte:
		most := fmt.Sprintf("%.0f", total/mebibyte)
		return fmt.Sprintf("%*.0f/%sM", len(most), used/mebibyte, most)
	default:
		most := fmt.Sprintf("%.0f", total/gibibyte)
		return fmt.Sprintf("%*.1f/%sG", len(most)+2, used/gibibyte, most)
	}
}

// level is the reading as a share of a full graph, or [gap].
func (r reading) level(s *api.Sample) float32 {
	const fullCelsius, fullMHz = 100, 3000
	switch r {
	case utilization:
		return share(s.UtilizationPercent, 100)
	case tensor:
		return share(s.TensorActivityPercent, 100)
	case memory:
		return share(s.MemoryUsedBytes, totalMemory(s))
	case power:
		return share(s.PowerWatts, s.PowerLimitWatts.Value)
	case temperature:
		return share(s.TemperatureCelsius, fullCelsius)
	default:
		return share(s.SMClockMHz, fullMHz)
	}
}

func share[T int | uint64 | float64](value api.Optional[T], full float64) float32 {
	if !value.Valid || full <= 0 {
		return gap
	}
	return float32(min(1, max(0, float64(value.Value)/full)))
}

// throttling names what holds the clocks down, with the faults first. To idle is not to be held down.
func throttling(s *api.Sample) string {
	if !s.ThrottlingMask.Valid {
		return "-"
	}
	var faults, others []string
	for _, reason := range nvml.ClockReasons {
		name := reason.Name
		if kind, rest, _ := strings.Cut(name, "_"); shortened(kind) != "" {
			name = shortened(kind) + "_" + rest
		}
		switch {
		case s.ThrottlingMask.Value&reason.Bit == 0 || reason.Bit == nvml.ClocksIdle:
		case reason.IsFault:
			faults = append(faults, render.StyleOf(api.Degraded).Render(name))
		default:
			others = append(others, name)
		}
	}
	slices.Reverse(faults) // the later ones give the cause of hw_slowdown
	return cmp.Or(strings.Join(append(faults, others...), ","), faint.Render("none"))
}

func shortened(word string) string {
	switch word {
	case "hardware":
		return "hw"
	case "software":
		return "sw"
	case "application":
		return "app"
	}
	return ""
}
