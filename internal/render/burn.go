package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// BurnProgress shows a burn as it goes: on a terminal as a table that is drawn
// over, elsewhere as a line for each GPU every ten seconds.
type BurnProgress struct {
	w        io.Writer
	duration time.Duration
	gpus     []*burning
	drawn    int
}

type burning struct {
	api.Identity
	api.BurnSample
	nextLine float64
}

// NewBurnProgress returns a display for a burn of the given length.
func NewBurnProgress(w io.Writer, duration time.Duration) *BurnProgress {
	return &BurnProgress{w: w, duration: duration}
}

// Update shows a GPU's newest sample.
func (b *BurnProgress) Update(gpu api.Identity, sample api.BurnSample) {
	i := slices.IndexFunc(b.gpus, func(g *burning) bool { return g.UUID == gpu.UUID })
	if i < 0 {
		i = len(b.gpus)
		b.gpus = append(b.gpus, &burning{Identity: gpu})
	}
	g := b.gpus[i]
	g.BurnSample = sample
	slices.SortStableFunc(b.gpus, func(x, y *burning) int { return x.Index - y.Index })

	p := newPage(b.w)
	if p.width == 0 {
		if sample.ElapsedSeconds >= g.nextLine {
			p.line("gpu %s: %s", gpuCell(gpu), strings.Join(b.cells(g), ", "))
			g.nextLine += 10
		}
		_ = p.flush() // progress is a courtesy
		return
	}
	rows := [][]string{{"GPU", "", "TIME", "TENSOR", "TEMP", "POWER", "CLOCK", "THROTTLING"}}
	for _, g := range b.gpus {
		const length = 10
		done := min(length, int(length*g.ElapsedSeconds/b.duration.Seconds()))
		rows = append(rows, append([]string{gpuCell(g.Identity), strings.Repeat("█", done) + strings.Repeat("░", length-done)}, b.cells(g)...))
	}
	p.table(rows)
	b.Clear()
	// A line that wrapped could not be taken back.
	for line := range strings.Lines(p.String()) {
		_, _ = fmt.Fprintln(b.w, lipgloss.NewStyle().MaxWidth(p.width-1).Render(strings.TrimSuffix(line, "\n")))
		b.drawn++
	}
}

// Clear takes the table off the terminal.
func (b *BurnProgress) Clear() {
	if b.drawn > 0 {
		_, _ = fmt.Fprintf(b.w, "\r\x1b[%dA\x1b[J", b.drawn)
	}
	b.drawn = 0
}

func (b *BurnProgress) cells(g *burning) []string {
	flops := api.Optional[string]{Value: format.FLOPS(g.TensorFLOPS.Value), Valid: g.TensorFLOPS.Valid}
	throttling := api.Optional[string]{Value: cmp.Or(strings.Join(g.Throttling.Value, " "), "not throttled"), Valid: g.Throttling.Valid}
	return []string{
		fmt.Sprintf("%v/%v", time.Duration(g.ElapsedSeconds)*time.Second, b.duration),
		format.Reading(flops, "%s"), format.Reading(g.TemperatureCelsius, "%d °C"),
		format.Reading(g.PowerWatts, "%.0f") + "/" + format.Reading(g.PowerLimitWatts, "%.0f") + " W",
		format.Reading(g.SMClockMHz, "%d MHz"), format.Reading(throttling, "%s"),
	}
}
