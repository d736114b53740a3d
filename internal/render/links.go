package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render/sheet"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/suite"
)

// Topology shows the matrix of routes, and then what its words mean.
func Topology(w io.Writer, t status.Topology) error {
	p := newPage(w)
	heading := []string{"GPU"}
	for _, g := range t.GPUs {
		heading = append(heading, fmt.Sprint(g.Index))
	}
	rows := [][]string{append(heading, "NUMA", "CPUS", "NEAREST PORT")}
	var shown []api.Route
	for i, g := range t.GPUs {
		row := []string{fmt.Sprint(g.Index)}
		for _, r := range g.Routes {
			row = append(row, cmp.Or(string(r.Route), "?"))
			shown = append(shown, r.Route)
		}
		row = slices.Insert(row, 1+i, p.faint("-"))
		rows = append(rows, append(row, format.Reading(g.NUMANode, "%d"), format.Reading(g.CPUAffinity, "%s"), nearestPorts(g)))
		if g.NetworkRoute != "" {
			shown = append(shown, g.NetworkRoute)
		}
	}
	p.table(rows)
	p.routeLegend(shown)
	for _, g := range t.GPUs {
		if g.Problem != nil {
			p.paragraph(fmt.Sprintf("gpu %d: ", g.Index), g.Problem.Message)
		}
	}
	if t.Problem != nil {
		p.paragraph("Not all routes could be read: ", t.Problem.Message)
	}
	p.notes(t.Notes)
	return p.flush()
}

func nearestPorts(g status.PlacedGPU) string {
	const mostNamed = 2
	if len(g.NearestPorts) == 0 {
		return "-"
	}
	names := strings.Join(g.NearestPorts[:min(mostNamed, len(g.NearestPorts))], ", ")
	if more := len(g.NearestPorts) - mostNamed; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return format.Printable(fmt.Sprintf("%s (%s)", names, g.NetworkRoute))
}

func (p *page) routeLegend(shown []api.Route) {
	if len(shown) > 0 {
		p.line("")
	}
	if slices.ContainsFunc(shown, suite.IsNVLink) {
		p.line("%s", p.faint("NV#   over # NVLinks"))
	}
	for _, entry := range []struct {
		route   api.Route
		meaning string
	}{
		{api.RoutePIX, "through one PCIe switch"}, {api.RoutePXB, "through several PCIe switches"},
		{api.RoutePHB, "through a host bridge"}, {api.RouteNode, "between the host bridges of one NUMA node"},
		{api.RouteSys, "between NUMA nodes"}, {"", "not known"},
	} {
		if slices.Contains(shown, entry.route) {
			p.line("%s", p.faint(pad(cmp.Or(string(entry.route), "?"), 6)+entry.meaning))
		}
	}
}

// peerMatrix shows each measured copy's speed and way, if there are any.
func (p *page) peerMatrix(gpus []api.GPUReport) {
	m := sheet.MatrixOf(gpus)
	if len(m.From) == 0 {
		return
	}
	rows := [][]string{{"FROM"}}
	for _, to := range m.To {
		rows[0] = append(rows[0], fmt.Sprint("TO ", to))
	}
	for _, from := range m.From {
		row := []string{fmt.Sprint(from)}
		for _, to := range m.To {
			row = append(row, p.peerCell(m.At(from, to)))
		}
		rows = append(rows, row)
	}
	p.table(rows)
	p.line("%s\n", p.faint("Copies between GPUs in GB/s, each with its route; 'host' is through the host's memory."))
}

func (p *page) peerCell(c api.PeerCopy, wasCopied bool) string {
	if !wasCopied {
		return p.faint("-")
	}
	cell := format.Printable(sheet.WayOf(c))
	if c.BytesPerSecond > 0 {
		cell = format.Gigabytes(c.BytesPerSecond) + " " + cell
	}
	if fault := sheet.FaultOf(c); fault != "" {
		return paint(p, c.Status, cell+" "+fault)
	}
	return cell
}
