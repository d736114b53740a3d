package top

import (
	"math"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/render"
)

// gap stands for a level that was not read.
const gap float32 = -1

// longestGraph is how many points are kept.
const longestGraph = 300

// A series holds a card's levels, one for each interval, with the newest last.
type series [readingCount][]float32

// history holds the series of the cards that are listed.
type history struct {
	interval time.Duration
	// last is the time of the newest point.
	last  time.Time
	cards map[api.UUID]*series
}

// add takes a state that may come early, as news does, or late, as after Ctrl-Z.
func (h *history) add(n *node) {
	// A state that is this late has only waited for a check.
	const mostFilled = 2
	steps := int(math.Round(float64(n.Time.Sub(h.last)) / float64(h.interval)))
	if steps < 0 || steps > longestGraph { // the first state, or a jump of the clock
		steps = longestGraph
		h.last = n.Time
	} else {
		h.last = h.last.Add(time.Duration(steps) * h.interval)
	}
	cards := make(map[api.UUID]*series, len(n.cards))
	for _, c := range n.cards {
		s := h.of(c.UUID)
		for r := range readingCount {
			level := r.level(&c.sample)
			missed := level
			if steps-1 > mostFilled {
				missed = gap
			}
			for range steps {
				s[r] = append(s[r], missed)
			}
			s[r] = append(newest(s[r][:max(0, len(s[r])-1)], longestGraph-1), level)
		}
		cards[c.UUID] = s
	}
	h.cards = cards
}

func (h *history) of(uuid api.UUID) *series {
	if s := h.cards[uuid]; s != nil && uuid != "" {
		return s
	}
	return &series{}
}

func newest(levels []float32, count int) []float32 {
	return levels[max(0, len(levels)-count):]
}

// graph draws the newest levels as columns, from the top line down. Zero is a thin line, and a gap is blank.
func graph(levels []float32, width, height int) []string {
	levels = newest(levels, width)
	lines := make([]string, height)
	for row := range lines {
		var line strings.Builder
		line.WriteString(spaces(width - len(levels)))
		for _, level := range levels {
			if level == gap {
				line.WriteRune(' ')
			} else {
				line.WriteRune(render.Column(float64(level), row, height))
			}
		}
		lines[row] = line.String()
	}
	return lines
}

// bar draws a level from left to right. Any use at all shows.
func bar(level float32, width int, color textStyle) string {
	if level == gap {
		return spaces(width)
	}
	filled := int(math.Round(float64(level) * float64(width)))
	if level >= 0.01 {
		filled = max(1, filled)
	}
	return color.Render(strings.Repeat("■", filled)) + faint.Render(strings.Repeat("·", width-filled))
}
