package top

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/gpud/gpud/internal/render"
)

// draw lays the screen out, and brings the selection and the offsets within bounds.
func (m *model) draw() string {
	lines := []string{"Reading the GPUs…"}
	if m.node != nil {
		lines = m.body(m.height - 1)
	}
	lines = lines[:min(len(lines), max(1, m.height-1))]
	for len(lines) < m.height-1 {
		lines = append(lines, "")
	}
	if m.height > 1 {
		lines = append(lines, m.keys())
	}
	for i := range lines {
		lines[i] = cut(lines[i], m.width)
	}
	return strings.Join(lines, "\n")
}

func (m *model) body(height int) []string {
	n := m.node
	lines := append([]string{justify(n.title(), n.source(), m.width)}, wrap("", n.headline(), m.width)...)
	m.selected = clamp(m.selected, len(n.cards)-1)
	cards := n.cards
	notices := render.Notices(n.Health)
	if m.isZoomed && len(cards) > 0 {
		cards = cards[m.selected:][:1]
		notices = slices.DeleteFunc(notices, func(x render.Notice) bool { return x.GPU.Valid && x.GPU.Value != cards[0].Index })
	}
	processHeading, processes := processTable(processesOf(cards, m.order), n.Time, m.width)
	processes = append(processes, processesNote(cards, len(processes))...)
	if len(cards) == 0 {
		processes = nil
	}

	var shownNotices []string
	var spare int
	// If the faults and the leases do not fit in full, each gets one line.
	for _, wrapAt := range []int{m.width, 0} {
		var urgent int
		shownNotices, urgent = noticeLines(notices, wrapAt)
		m.heights, spare = shareHeight(height-len(lines), [paneCount]int{len(cards), len(processes), len(shownNotices)}, urgent, m.focus, m.isZoomed)
		if m.heights[noticePane] >= urgent || m.focus == noticePane {
			break
		}
	}
	if m.heights[gpuPane] > 0 {
		lines = append(lines, m.gpuLines(cards)...)
		selected := n.cards[m.selected]
		charts := details(selected, m.history.of(selected.UUID), m.history.interval, m.width, spare)
		lines = append(lines, charts...)
		if m.heights[noticePane] > 0 {
			m.heights[noticePane] = min(len(shownNotices), m.heights[noticePane]+spare-len(charts))
		}
	}
	if shown, position := m.scroll(processPane, processes); shown != nil {
		lines = append(lines, m.heading(processPane, processHeading, position))
		lines = append(lines, shown...)
	}
	if shown, position := m.scroll(noticePane, shownNotices); shown != nil {
		lines = append(lines, m.heading(noticePane, "FINDINGS AND LEASES", position))
		lines = append(lines, shown...)
	}
	return lines
}

// shareHeight gives each pane its lines, less its heading, and returns those that are left for the charts.
// No pane can push the first eight cards, or the first faults, off the screen.
func shareHeight(height int, wanted [paneCount]int, urgent int, focus pane, isZoomed bool) (heights [paneCount]int, spare int) {
	const chartHeight = 2*lowestChart + 5
	spare = height
	grow := func(p pane, to int) {
		heading := 0
		if heights[p] == 0 {
			heading = 1
		}
		if more := min(min(to, wanted[p])-heights[p], spare-heading); more > 0 {
			heights[p] += more
			spare -= more + heading
		}
	}
	grow(gpuPane, 1)
	grow(focus, 1)
	grow(noticePane, min(urgent, 1))
	grow(gpuPane, 8)
	grow(processPane, 2)
	grow(noticePane, max(1, min(urgent, 3)))
	reserved := 0
	if isZoomed {
		reserved = min(spare, max(chartHeight, height/2))
	}
	spare -= reserved
	if focus != gpuPane {
		grow(focus, height)
	}
	grow(gpuPane, height*3/5)
	grow(processPane, 8)
	grow(noticePane, urgent)
	grow(gpuPane, height)
	grow(processPane, height)
	if spare+reserved <= lowestChart || spare > chartHeight+wanted[noticePane] { // what is not watched gives way to the charts
		grow(noticePane, height)
	}
	return heights, spare + reserved
}

// gpuLines draws only the cards that show, with the selected one among them.
func (m *model) gpuLines(cards []card) []string {
	height := m.heights[gpuPane]
	first := m.selected
	position := fmt.Sprintf("%d/%d", m.selected+1, len(m.node.cards))
	if !m.isZoomed {
		first = clamp(min(max(m.offsets[gpuPane], m.selected-height+1), m.selected), len(cards)-height)
		m.offsets[gpuPane] = first
		position = positionOf(first, height, len(cards))
	}
	m.gpuPosition = position
	table := newGPUTable(m.node, m.width)
	lines := []string{m.heading(gpuPane, table.heading(), "")}
	for i, c := range m.node.cards[first:][:height] {
		lines = append(lines, table.row(c, m.history.of(c.UUID), first+i == m.selected))
	}
	return lines
}

// scroll returns the lines that a pane shows, and which they are if there are more.
func (m *model) scroll(p pane, lines []string) (shown []string, position string) {
	if m.heights[p] == 0 {
		return nil, ""
	}
	m.offsets[p] = clamp(m.offsets[p], len(lines)-m.heights[p])
	return lines[m.offsets[p]:][:m.heights[p]], positionOf(m.offsets[p], m.heights[p], len(lines))
}

func positionOf(first, shown, count int) string {
	if shown == count {
		return ""
	}
	return fmt.Sprintf("%d-%d of %d", first+1, first+shown, count)
}

func clamp(n, most int) int {
	return max(0, min(n, most))
}

// heading is a bar across the screen, which is brighter if the keys move its pane.
func (m *model) heading(p pane, text, position string) string {
	style := lipgloss.NewStyle().Reverse(true).Faint(m.focus != p).Bold(m.focus == p)
	return style.Render(padRight(cut(justify(text, position, m.width), m.width), m.width))
}

func rule(title, note string, width int) string {
	line := strings.Repeat("─", max(0, width-lipgloss.Width(title+note)-5))
	return faint.Render("── ") + title + faint.Render(" "+line+" "+note)
}

// noticeLines also counts the lines that must be seen: those of the faults and the leases.
func noticeLines(notices []render.Notice, width int) (lines []string, urgent int) {
	labelWidth := 0
	for _, n := range notices {
		labelWidth = max(labelWidth, lipgloss.Width(n.Label))
	}
	for _, n := range notices {
		label := faint.Render(n.Label)
		if n.Verdict != "" {
			label = render.StyleOf(n.Verdict).Render(n.Label)
		}
		lines = append(lines, wrap(padRight(label, labelWidth+2), n.Text, width)...)
		if !n.IsMinor {
			urgent = len(lines)
		}
	}
	return lines, urgent
}

func (m *model) keys() string {
	zoom := "details"
	if m.isZoomed {
		zoom = "back"
	}
	var line string
	for _, key := range [][2]string{{"q", "quit"}, {"↑↓", "move"}, {"enter", zoom}, {"tab", "pane"}, {"s", "sort: " + m.order.String()}} {
		line += bold.Render(key[0]) + " " + faint.Render(key[1]) + "  "
	}
	if m.gpuPosition == "" || m.heights[gpuPane] == 0 {
		return strings.TrimRight(line, " ")
	}
	return justify(strings.TrimRight(line, " "), "GPUs "+m.gpuPosition, m.width)
}
