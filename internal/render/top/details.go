package top

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

const (
	narrowestChart = 24
	// A chart's height includes its title.
	lowestChart, tallestChart = 3, 8
	chartSeparator            = "  "
)

// details draws one card's charts and other readings in at most height lines. It draws nothing if no chart fits.
func details(c card, past *series, interval time.Duration, width, height int) []string {
	var readings []reading
	for r := range readingCount {
		if slices.ContainsFunc(past[r], func(level float32) bool { return level != gap }) {
			readings = append(readings, r)
		}
	}
	if len(readings) == 0 || height <= lowestChart {
		return nil
	}
	extras := flow(extraReadings(c), width)
	extras = extras[:min(len(extras), height-1-lowestChart)]
	height -= 1 + len(extras)

	columns := min(len(readings), 3, max(1, width/(narrowestChart+len(chartSeparator))))
	rows := min((len(readings)+columns-1)/columns, height/lowestChart)
	chartWidth := min(longestGraph, (width+len(chartSeparator))/columns-len(chartSeparator))
	chartHeight := min(tallestChart, height/rows)

	title := strings.Join([]string{format.Label(c.Identity), format.Printable(c.Name.Value), format.Printable(c.PCI.Value)}, "  ")
	lines := []string{rule(title, "last "+format.Span((time.Duration(chartWidth)*interval).Seconds()), width)}
	for row := range slices.Chunk(readings[:min(len(readings), rows*columns)], columns) {
		joined := make([]string, chartHeight)
		for i, r := range row {
			for j, line := range chart(r, &c.sample, past[r], chartWidth, chartHeight) {
				if i > 0 {
					joined[j] += chartSeparator
				}
				joined[j] += line
			}
		}
		lines = append(lines, joined...)
	}
	return append(lines, extras...)
}

func chart(r reading, s *api.Sample, levels []float32, width, height int) []string {
	lines := []string{padRight(justify(faint.Render(r.name()), bold.Render(strings.TrimSpace(r.text(s))), width), width)}
	for _, line := range graph(levels, width, height-1) {
		lines = append(lines, r.style().Render(line))
	}
	return lines
}

// extraReadings lists the readings that have no column, and that the card gives.
func extraReadings(c card) (extras []string) {
	s := &c.sample
	add := func(name string, isKnown bool, text string) {
		if isKnown {
			extras = append(extras, faint.Render(name)+" "+text)
		}
	}
	traffic := func(name string, out, in api.Optional[float64]) {
		add(name, out.Valid && in.Valid, format.Rate(out.Value)+" out, "+format.Rate(in.Value)+" in")
	}
	for _, instance := range c.instances {
		add(format.Printable(format.ShortUUID(instance.UUID)), c.unread == "", strings.TrimSpace(memoryText(&instance)))
	}
	add("SM activity", s.SMActivityPercent.Valid, format.Reading(s.SMActivityPercent, "%.0f%%"))
	add("occupancy", s.SMOccupancyPercent.Valid, format.Reading(s.SMOccupancyPercent, "%.0f%%"))
	add("DRAM activity", s.DRAMActivityPercent.Valid, format.Reading(s.DRAMActivityPercent, "%.0f%%"))
	traffic("NVLink", s.NVLinkTransmitBytesPerSecond, s.NVLinkReceiveBytesPerSecond)
	traffic("PCIe", s.PCIeTransmitBytesPerSecond, s.PCIeReceiveBytesPerSecond)
	add("link", s.PCIeGeneration.Valid && s.PCIeWidth.Valid, fmt.Sprintf("Gen%d x%d", s.PCIeGeneration.Value, s.PCIeWidth.Value))
	add("fan", s.FanPercent.Valid, format.Reading(s.FanPercent, "%d%%"))
	add("memory at", s.MemoryTemperatureCelsius.Valid, format.Reading(s.MemoryTemperatureCelsius, "%dC"))
	add("state", s.PerformanceState.Valid, format.Reading(s.PerformanceState, "P%d"))
	add("ECC errors", s.CorrectedECCErrors.Valid && s.UncorrectedECCErrors.Valid,
		fmt.Sprintf("%d corrected, %d not", s.CorrectedECCErrors.Value, s.UncorrectedECCErrors.Value))
	add("throttling", s.ThrottlingMask.Valid, throttling(s))
	add("self-test", c.SelftestAgeSeconds.Valid, format.Span(c.SelftestAgeSeconds.Value)+" ago")
	return extras
}

// flow fills lines with items, and breaks none of them.
func flow(items []string, width int) (lines []string) {
	const separator = "   "
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && lipgloss.Width(lines[last]+separator+item) <= width {
			lines[last] += separator + item
		} else {
			lines = append(lines, item)
		}
	}
	return lines
}
