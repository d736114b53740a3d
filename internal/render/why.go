package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/status/why"
)

// A whyPage keeps 8 GPUs to about 40 lines of 80 columns, unless it is verbose.
type whyPage struct {
	*page
	why.Answer
	verbose bool
}

// Why shows what happened at one time, and ends with the conclusion.
func Why(w io.Writer, answer why.Answer, verbose bool) error {
	p := whyPage{newPage(w), answer, verbose}
	p.heading()
	p.cards()
	if len(p.GPUs) > 0 || len(p.Jobs) > 0 || len(p.Events) > 0 {
		p.line("")
		p.section("Who", p.jobLines(), 3, "no process was recorded")
		p.section("Waiting", p.waitLines(), 2, "")
		p.section("Counters", p.counterLines(), 3, "none rose")
		p.section("Slowed", p.throttlingLines(), 2, "")
		p.section("Events", p.eventLines(6), len(p.Events)+1, "none")
	}
	for _, note := range p.Notes {
		p.paragraph(p.label("Note"), note)
	}
	p.line("")
	p.conclusion()
	return p.flush()
}

func (p whyPage) heading() {
	moment := p.Time.Local().Format("Mon " + time.DateTime + " MST")
	switch j := p.Job; {
	case j != nil && j.Running:
		p.paragraph("", fmt.Sprintf("%s: %s is still running.", moment, jobName(*j)))
	case j != nil && j.Ended:
		p.paragraph("", fmt.Sprintf("%s: %s ended.", moment, jobName(*j)))
	case j != nil:
		p.paragraph("", fmt.Sprintf("%s: %s was last seen.", moment, jobName(*j)))
	case p.ChosenBy == why.LastIncident:
		p.line("%s: the last incident.", moment)
	case p.ChosenBy == why.Latest:
		p.line("%s: no job's end and no incident is recorded.", moment)
	default:
		p.line("%s", moment)
	}
}

func jobName(j why.Job) string {
	name := cmp.Or(j.Name, "a process")
	if pids := pidsOf(j); len(pids) == 1 {
		name += fmt.Sprint(" pid ", pids[0])
	} else {
		name += fmt.Sprint(" x", len(pids))
	}
	if owner := format.Owner(j.Owner); owner != "" {
		name += " (" + owner + ")"
	}
	return name
}

func pidsOf(j why.Job) (pids []int) {
	for _, process := range j.Processes {
		pids = append(pids, process.PID)
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

// clock adds the day to a time that is not within half a day of the moment.
func (p whyPage) clock(t time.Time, layout string) string {
	if t.Sub(p.Time).Abs() > 12*time.Hour {
		layout = "Jan 2 " + layout
	}
	return t.Local().Format(layout)
}

func (p whyPage) cards() {
	if len(p.GPUs) == 0 {
		return
	}
	p.line("")
	if !p.ReadingsFrom.IsZero() {
		p.line("%s", p.faint(fmt.Sprintf("Means from %s to %s, with the peaks of memory and temperature:",
			p.clock(p.ReadingsFrom, time.TimeOnly), p.clock(p.ReadingsTo, time.TimeOnly))))
	}
	const minutes = "15:04"
	rows := [][]string{{"GPU", "UTIL", "TENSOR", "DRAM", "LINKS", "MEMORY", "POWER", "TEMP", "MHZ", "UTIL " + p.From.Local().Format(minutes) + "-" + p.To.Local().Format(minutes)}}
	for _, g := range p.GPUs {
		mean := func(pattern string, keys ...string) string {
			for _, key := range keys {
				if r, ok := g.Readings[key]; ok {
					return fmt.Sprintf(pattern, r.Mean)
				}
			}
			return "-"
		}
		peak := func(pattern, key string, unit float64) string {
			r, ok := g.Readings[key]
			return format.Reading(api.Optional[float64]{Value: r.Max / unit, Valid: ok}, pattern)
		}
		rows = append(rows, []string{
			fmt.Sprint(g.Index), mean("%.0f%%", "utilization_percent"), mean("%.0f%%", "tensor_activity_percent"),
			mean("%.0f%%", "dram_activity_percent", "memory_utilization_percent"), traffic(g), peak("%.0f GiB", "memory_used_bytes", 1<<30),
			mean("%.0f W", "power_watts"), peak("%.0f C", "temperature_celsius", 1), mean("%.0f", "sm_clock_mhz"), bars(g.UtilizationPercent),
		})
	}
	p.table(rows)
}

// traffic adds up both directions of PCIe and NVLink.
func traffic(g why.GPU) string {
	var total api.Optional[float64]
	for _, key := range why.LinkKeys() {
		if r, ok := g.Readings[key]; ok {
			total = api.Some(total.Value + r.Mean/1e9)
		}
	}
	if total.Value < 9.95 {
		return format.Reading(total, "%.1f GB/s")
	}
	return format.Reading(total, "%.0f GB/s")
}

func bars(percents []api.Optional[float64]) string {
	var graph strings.Builder
	for _, percent := range percents {
		if percent.Valid {
			graph.WriteRune(Column(percent.Value/100, 0, 1))
		} else {
			graph.WriteRune('·')
		}
	}
	return graph.String()
}

func (p whyPage) label(name string) string {
	return pad(p.faint(name), 10)
}

func (p whyPage) section(name string, lines []string, most int, ifNone string) {
	if len(lines) == 0 && ifNone != "" && len(p.GPUs) > 0 {
		lines = []string{ifNone}
	}
	if len(lines) > most && !p.verbose {
		lines = append(lines[:most-1:most-1], moreLine(len(lines)-most+1))
	}
	for _, line := range lines {
		lead := p.label(name)
		if p.verbose || p.width == 0 {
			p.paragraph(lead, line)
		} else {
			p.line("%s", ansi.Truncate(lead+format.Printable(line), p.width, "…"))
		}
		name = ""
	}
}

func (p whyPage) jobLines() (lines []string) {
	for _, j := range p.Jobs {
		stay := "since " + p.clock(j.FirstSeen, "15:04")
		if j.Ended || !j.Running && j.LastSeen.Before(p.To) {
			stay = p.clock(j.FirstSeen, "15:04") + " to " + p.clock(j.LastSeen, time.TimeOnly)
		}
		lines = append(lines, fmt.Sprintf("gpu %s: %s, %s", cmp.Or(format.Ranges(j.GPUs), "?"), jobName(j), stay))
	}
	return lines
}

// byCard writes one line for all the cards of which the same is said.
func (p whyPage) byCard(describe func(why.GPU) []string) (lines []string) {
	var texts []string
	cards := map[string][]int{}
	for _, g := range p.GPUs {
		text := strings.Join(describe(g), ", ")
		if text != "" && cards[text] == nil {
			texts = append(texts, text)
		}
		cards[text] = append(cards[text], g.Index)
	}
	for _, text := range texts {
		lines = append(lines, format.GPUs(cards[text])+": "+text)
	}
	return lines
}

func (p whyPage) waitLines() []string {
	var waiting []int
	var first *why.Wait
	for _, g := range p.GPUs {
		if g.Wait != nil {
			waiting = append(waiting, g.Index)
			if first == nil || g.Wait.From.Before(first.From) {
				first = g.Wait
			}
		}
	}
	if first == nil {
		return nil
	}
	signs := "no tensor, memory or link activity"
	if first.Inferred {
		signs = "no memory activity, and low power"
	}
	span := fmt.Sprintf("from %s to %s", p.clock(first.From, time.TimeOnly), p.clock(first.To, time.TimeOnly))
	if first.MayBeLonger {
		span = "at least " + span
	}
	if first.Resumed {
		span += ", and then work went on"
	}
	return []string{fmt.Sprintf("%s: full utilisation, %s", format.GPUs(waiting), signs), span}
}

func (p whyPage) counterLines() []string {
	return p.byCard(func(g why.GPU) (parts []string) {
		for _, key := range slices.Sorted(maps.Keys(g.Rises)) {
			// A lifetime count only repeats the one since the driver loaded.
			if recent, isLifetime := strings.CutPrefix(key, "lifetime_"); !isLifetime || g.Rises[recent] != g.Rises[key] {
				parts = append(parts, fmt.Sprintf("%s +%.10g", key, g.Rises[key]))
			}
		}
		for _, key := range slices.Sorted(maps.Keys(g.Changes)) {
			parts = append(parts, fmt.Sprintf("%s %.10g to %.10g", key, g.Changes[key].From, g.Changes[key].To))
		}
		if g.Problem != "" {
			parts = append(parts, "not read ("+string(g.Problem)+")")
		}
		return parts
	})
}

func (p whyPage) throttlingLines() []string {
	return p.byCard(func(g why.GPU) []string {
		return slices.DeleteFunc(slices.Clone(g.Throttling), func(reason string) bool { return reason == "idle" })
	})
}

// eventLines keeps the driver's lines first, then the findings, and of each those nearest to the moment.
func (p whyPage) eventLines(most int) (lines []string) {
	events := slices.Clone(p.Events)
	if len(events) > most && !p.verbose {
		weight := func(e api.Event) int {
			return slices.Index([]api.EventKind{api.EventFindingRaised, api.EventFindingCleared, api.EventVerdictChanged, api.EventSelftest}, e.Kind)
		}
		slices.SortStableFunc(events, func(a, b api.Event) int {
			return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a.FirstSeen.Value.Sub(p.Time).Abs(), b.FirstSeen.Value.Sub(p.Time).Abs()))
		})
		events = events[:most-1]
		slices.SortStableFunc(events, func(a, b api.Event) int { return a.FirstSeen.Value.Compare(b.FirstSeen.Value) })
	}
	for _, e := range events {
		lines = append(lines, fmt.Sprintf("%s %s: %s: %s", p.clock(e.FirstSeen.Value, time.TimeOnly), eventSubject(e), eventKind(e), e.Message))
	}
	if left := len(p.Events) - len(events); left > 0 {
		lines = append(lines, moreLine(left))
	}
	return lines
}

func (p whyPage) conclusion() {
	switch p.Conclusion {
	case why.NotRecorded:
		p.line("%s", paint(p.page, api.Unknown, "Nothing was recorded at that time."))
	case why.NothingStandsOut:
		p.line("%s", paint(p.page, api.Healthy, "Nothing on this node stands out."))
	default:
		p.suspect("Suspect", p.Suspects[0])
		var others []string
		for _, s := range p.Suspects[1:] {
			if p.verbose {
				p.suspect("Also", s)
			} else {
				others = append(others, s.Name+": "+s.Summary)
			}
		}
		p.section("Also", others, 2, "")
	}
}

func (p whyPage) suspect(label string, s why.Suspect) {
	p.paragraph(pad(p.styled(lipgloss.NewStyle().Bold(true), label), 10), s.Name+": "+s.Summary)
	if f := s.Finding; f != nil && s.Kind == why.SuspectJob {
		p.paragraph(p.label("Fault"), fmt.Sprintf("the application's, not the hardware's (%s)", f.Severity))
	} else if f != nil {
		p.paragraph(p.label("Fault"), fmt.Sprintf("%s (%s)", f.Fault, f.Severity))
	}
	evidence := s.Evidence
	if !p.verbose {
		evidence = evidence[:min(len(evidence), 2)]
	}
	label = "Evidence"
	for _, line := range evidence {
		p.paragraph(p.label(label), line)
		label = ""
	}
	p.paragraph(p.label("Next"), s.Advice)
}
