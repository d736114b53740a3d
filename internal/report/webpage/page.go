// Package webpage draws a report as one HTML page, which runs no script and fetches nothing.
package webpage

import (
	"crypto/sha256"
	_ "embed" // the template and its style
	"encoding/base64"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/report"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
)

var parsed = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{"tone": tone, "stamp": stamp, "sentence": sentence, "link": format.Link}).Parse(layout))
})

// A page is what the template shows. All its text is plain, and is escaped there.
type page struct {
	*report.Data
	Style    template.CSS
	Policy   string
	Summary  string
	Steps    []step
	Stages   []stage
	Findings []finding
	// GPUs is by index, and Details has the worst first.
	GPUs, Details            []*gpu
	Speeds                   *speedTable
	HeatMap                  *heatMap
	NodeEvents               eventList
	EventsNote               string
	Gaps                     []gap
	AllNotes, ReplayCommands []string
}

// Ports lists the network's, as the status has them or else as the last test does.
func (p page) Ports() (ports []api.NetworkPort) {
	if p.Status != nil {
		return p.Status.NetworkPorts
	}
	for _, r := range p.Tests() {
		ports = r.NetworkPorts
	}
	return ports
}

// Write draws the page.
func Write(w io.Writer, d *report.Data) error {
	style := strings.Join(strings.Fields(style), " ") // the policy names its digest, which a change of line ends must not spoil
	digest := sha256.Sum256([]byte(style))
	cards, others := d.Cards()
	p := page{
		Data: d, Style: template.CSS(style), Summary: headline(d, cards), Stages: stages(d),
		Policy:   "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'; base-uri 'none'; form-action 'none'",
		Findings: findings(cards, others), Gaps: gaps(d, cards), AllNotes: notesOf(d), ReplayCommands: replayCommands(d),
	}
	p.Steps = steps(d, cards, p.Findings)
	p.Speeds = speedTableOf(cards)
	p.HeatMap = heatMapOf(d.Selftest)
	p.addGPUs(cards)
	p.addEvents(cards)

	var text strings.Builder
	if err := parsed().Execute(&text, p); err != nil {
		return err
	}
	// Control characters and changes of direction could make a name look like something else.
	for line := range strings.Lines(text.String()) {
		line = strings.TrimSpace(line)
		if line != "" {
			if _, err := io.WriteString(w, format.Printable(line)+"\n"); err != nil {
				return err
			}
		}
	}
	return nil
}

// placeOf names the card that a finding or an event is about.
func placeOf(card api.Card, cards []report.Card) string {
	for i := range cards {
		if cards[i].Has(card) {
			return format.Label(api.Identity{Index: cards[i].Index, UUID: cards[i].UUID})
		}
	}
	return format.UnlistedCard(card)
}
