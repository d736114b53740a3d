package render

import (
	"cmp"
	"fmt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// networkPorts counts them, or lists them all.
func (p *page) networkPorts(ports []api.NetworkPort, verbose bool) {
	if len(ports) == 0 {
		return
	}
	active := 0
	rows := [][]string{{"PORT", "KIND", "PCI", "LINK"}}
	for _, port := range ports {
		if port.Active {
			active++
		}
		rows = append(rows, []string{format.Printable(port.Name), format.Printable(port.Kind), format.Printable(cmp.Or(port.PCI, "-")), format.Link(port)})
	}
	if verbose {
		p.table(rows)
	} else {
		p.paragraph("Network: ", fmt.Sprintf("%d of %s active", active, format.Count(len(ports), "port")))
	}
	p.line("")
}
