package top

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

const (
	// leadWidth holds the cursor and the index.
	leadWidth       = 3
	healthWidth     = len(api.Unhealthy)
	throttlingWidth = len("power_brake")
	widestName      = 28
	shortestGraph   = 4
	widestGraph     = 30
	// From this width, columns stand two apart.
	roomyWidth = 100
)

// A gpuTable has the widths of its columns. One of 0 is left out.
type gpuTable struct {
	separator     string
	name          int
	texts, graphs [readingCount]int
}

// newGPUTable fits the columns to a width. With 0 there is no limit, and no graph.
func newGPUTable(n *node, width int) gpuTable {
	t := gpuTable{separator: "  "}
	var drawable []reading
	longestName := 0
	for _, c := range n.cards {
		longestName = max(longestName, len("NAME"), lipgloss.Width(nameOf(c)))
	}
	for r := range readingCount {
		t.texts[r] = 1
		for _, c := range n.cards {
			t.texts[r] = max(t.texts[r], len(r.text(&c.sample)))
		}
		if slices.ContainsFunc(n.cards, func(c card) bool { return r.level(&c.sample) != gap }) {
			drawable = append(drawable, r)
		}
	}
	_, isOneModel := n.model()
	if width == 0 {
		if !isOneModel {
			t.name = longestName
		}
		return t
	}

	if width < roomyWidth {
		t.separator = " "
	}
	for _, r := range []reading{clock, tensor, power, temperature} {
		if t.width() > width {
			t.texts[r] = 0
		}
	}
	if room := width - t.width() - len(t.separator); !isOneModel && room >= 6 {
		t.name = min(longestName, widestName, max(room/2, min(room, 12)))
	}
	t.growGraphs(slices.DeleteFunc(drawable, func(r reading) bool { return t.texts[r] == 0 }), width)
	return t
}

// growGraphs gives a graph to as many readings as fit, and shares the rest of the width among them.
func (t *gpuTable) growGraphs(readings []reading, width int) {
	try := func(r reading, size int) bool {
		was := t.graphs[r]
		t.graphs[r] = size
		if t.width() > width || size > widestGraph {
			t.graphs[r] = was
		}
		return t.graphs[r] != was
	}
	for _, r := range readings {
		// Power, temperature and the clock must not crowd the others.
		if r < power || width-t.width() > 6*shortestGraph {
			try(r, shortestGraph)
		}
	}
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for _, r := range append(readings, utilization) {
			hasGrown = t.graphs[r] > 0 && try(r, t.graphs[r]+1) || hasGrown
		}
	}
}

func (t *gpuTable) columnWidth(r reading) int {
	if t.graphs[r] == 0 {
		return max(len(r.heading()), t.texts[r])
	}
	return t.texts[r] + 1 + t.graphs[r]
}

func (t *gpuTable) width() int {
	return lipgloss.Width(t.line("", "", "", func(r reading) string { return spaces(t.columnWidth(r)) }, spaces(throttlingWidth)))
}

func (t *gpuTable) lead(index, name, health string) string {
	line := padLeft(index, leadWidth) + t.separator
	if t.name > 0 {
		line += padRight(cut(name, t.name), t.name) + t.separator
	}
	return line + padRight(health, healthWidth) + t.separator
}

func (t *gpuTable) line(index, name, health string, cell func(reading) string, last string) string {
	var line strings.Builder
	line.WriteString(t.lead(index, name, health))
	for r := range readingCount {
		if t.texts[r] > 0 {
			line.WriteString(cell(r) + t.separator)
		}
	}
	return line.String() + last
}

func (t *gpuTable) heading() string {
	cell := func(r reading) string {
		if t.graphs[r] == 0 {
			return padLeft(r.heading(), t.columnWidth(r))
		}
		return padRight(padLeft(r.heading(), t.texts[r]), t.columnWidth(r))
	}
	return t.line("GPU", "NAME", "HEALTH", cell, "THROTTLING")
}

func (t *gpuTable) row(c card, past *series, isSelected bool) string {
	index := fmt.Sprint(c.Index)
	if isSelected {
		index = bold.Render(">" + padLeft(index, leadWidth-1))
	}
	if c.unread != "" {
		return t.lead(index, nameOf(c), paint(c.Verdict)) + c.unread
	}
	cell := func(r reading) string {
		switch text := r.text(&c.sample); {
		case t.graphs[r] == 0:
			return padLeft(text, t.columnWidth(r))
		case r == memory:
			return padLeft(text, t.texts[r]) + " " + bar(r.level(&c.sample), t.graphs[r], r.style())
		default:
			return padLeft(text, t.texts[r]) + " " + r.style().Render(graph(past[r], t.graphs[r], 1)[0])
		}
	}
	return t.line(index, nameOf(c), paint(c.Verdict), cell, throttling(&c.sample))
}

// nameOf leaves out the maker, which every card shares.
func nameOf(c card) string {
	return format.Printable(strings.TrimPrefix(c.Name.Or("-"), "NVIDIA "))
}
