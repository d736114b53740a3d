package top

import (
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
)

// Text writes all that the screen would list, with no colour or graph, and with nothing cut short.
func Text(w io.Writer, live status.Live) error {
	n := nodeOf(live)
	lines := []string{n.title() + "  " + n.source(), n.headline()}
	if len(n.cards) > 0 {
		table := newGPUTable(n, 0)
		lines = append(lines, "", table.heading())
		for _, c := range n.cards {
			lines = append(lines, table.row(c, nil, false))
		}
		lines = append(lines, "")
		heading, processes := processTable(processesOf(n.cards, byGPU), n.Time, 0)
		if len(processes) > 0 {
			lines = append(lines, heading)
		}
		lines = slices.Concat(lines, processes, processesNote(n.cards, len(processes)))
	}
	if notices, _ := noticeLines(render.Notices(n.Health), 0); notices != nil {
		lines = append(append(lines, ""), notices...)
	}
	_, err := io.WriteString(w, ansi.Strip(strings.Join(lines, "\n"))+"\n")
	return err
}

// JSON writes what "gpud status --json" would, with the samples of its cards and their MIG instances.
func JSON(w io.Writer, live status.Live) error {
	samples := slices.DeleteFunc(append([]api.Sample{}, live.Samples...), func(s api.Sample) bool {
		return !slices.ContainsFunc(live.GPUs, func(g api.GPUHealth) bool { return g.Index == s.Index })
	})
	return render.JSON(w, struct {
		api.Health
		Samples []api.Sample `json:"samples"`
	}{live.Health, samples})
}
