// Package webpage draws a report as one HTML page, which runs no script and fetches nothing.
package webpage

import (
	"crypto/sha256"
	_ "embed" // the template and its style
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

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
	GPUs, Details    []*gpu
	Speeds           *speedTable
	HeatMap          *heatMap
	NodeEvents       eventList
	EventsNote       string
	Gaps             []gap
	Remarks, Repeats []string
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
		Findings: findings(cards, others), Gaps: gaps(d, cards), Remarks: remarks(d), Repeats: repeats(d),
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

// Summary says in a line what the verdict rests on.
func Summary(d *report.Data) string {
	cards, _ := d.Cards()
	switch {
	case d.Injected:
		return "a rehearsal, which says nothing of the hardware. " + d.Detail
	case d.Detail != "":
		return d.Detail
	}
	return headline(d, cards)
}

func headline(d *report.Data, cards []report.Card) string {
	noun := "GPU"
	if slices.ContainsFunc(cards, func(c report.Card) bool { return c.ParentUUID != "" }) {
		noun = "device"
	}
	all := format.Count(len(cards), noun)
	counts := map[string]int{}
	for _, c := range cards {
		counts[tone(c.Verdict)]++
	}
	var parts []string
	for _, kind := range [][2]string{{"bad", "unhealthy"}, {"warn", "degraded"}, {"unsure", "not judged"}, {"good", "healthy"}} {
		if n := counts[kind[0]]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind[1]))
		}
	}
	tally := all + ": " + strings.Join(parts, ", ") + "."
	switch {
	case d.Verdict == api.Healthy && len(d.Tests()) == 0:
		return "No fault stands against " + all + ". No test was run for this report."
	case d.Verdict == api.Healthy:
		return "No fault was found in " + all + "."
	case len(cards) == 0:
		return "No GPU could be read."
	case counts[tone(d.Verdict)] > 0:
		return tally
	case tone(d.Verdict) == "unsure":
		return "The node could not be judged in full. So far, " + tally
	}
	return "The fault is the node's. " + tally
}

// A stage is one of the three things that a report can rest on. Verdict is empty if it did not run.
type stage struct {
	Name, About string
	Verdict     api.Verdict
}

func stages(d *report.Data) []stage {
	all := []stage{{Name: "Status"}, {Name: "Self-test"}, {Name: "Burn"}}
	if d.Status != nil {
		all[0].Verdict = d.Status.Verdict
		all[0].About = "Readings and the driver's errors"
	}
	if r := d.Selftest; r != nil {
		all[1].Verdict = r.Verdict
		all[1].About = fmt.Sprintf("%s level, %s, seed %d", r.Level, span(r.DurationSeconds), r.Seed)
	}
	if r := d.Burn; r != nil {
		all[2].Verdict = r.Verdict
		all[2].About = fmt.Sprintf("full load, %s, seed %d", span(burnSeconds(r)), r.Seed)
	}
	return all
}

// tone gives the class that draws a verdict, a status or a severity, each with a shape of its own.
func tone(value any) string {
	switch fmt.Sprint(value) {
	case "healthy", "pass":
		return "good"
	case "degraded", "warn", "warning":
		return "warn"
	case "unhealthy", "fail", "critical":
		return "bad"
	case "skip", "info", "":
		return "none"
	}
	return "unsure"
}

func stamp(t time.Time) string {
	return t.UTC().Format(time.DateTime) + " UTC"
}

func stampOf(t api.Optional[time.Time]) string {
	if !t.Valid {
		return ""
	}
	return stamp(t.Value)
}

// sentence starts with a capital, unless its first word is a name that has none.
func sentence(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if text == "" || text[0] < 'a' || text[0] > 'z' || strings.HasPrefix(first, "gpu") || strings.HasSuffix(first, ":") {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

const outOfRange = "out of range"

func span(seconds float64) string {
	switch {
	case seconds < 0 || seconds > 1e9:
		return "a time " + outOfRange
	case seconds == 0:
		return "no time recorded"
	case seconds < 0.0995:
		return fmt.Sprintf("%.0f ms", max(1, seconds*1000))
	case seconds < 10:
		return fmt.Sprintf("%.1f s", seconds)
	}
	return format.Span(math.Round(seconds))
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
