package render

import "math"

// Column returns one line's part of a graph's column, for a level from 0 to 1. Row 0 is the top, and a level of 0 is a thin line.
func Column(level float64, row, height int) rune {
	const steps = 8
	blocks := [steps + 1]rune{' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'}
	// It stops short of the top, or busy cards would merge with those above them.
	tallest := steps*height - 1
	filled := 1 + int(math.Round(min(max(level, 0), 1)*float64(tallest-1)))
	return blocks[min(steps, max(0, filled-steps*(height-1-row)))]
}
