package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// An order sorts the processes.
type order int

const (
	byGPU order = iota
	byMemory
	byUser
	orderCount
)

func (o order) String() string {
	return [...]string{"GPU", "memory", "user"}[o]
}

// A process is one on a card. Its Kind is the letters of all its kinds, as nvidia-smi writes them.
type process struct {
	api.Process
	gpu int
}

func processesOf(cards []card, o order) (all []process) {
	for _, c := range cards {
		listed := slices.Clone(c.sample.Processes.Value)
		for _, instance := range c.instances {
			listed = append(listed, instance.Processes.Value...)
		}
		first := len(all)
		for _, p := range listed {
			p.Kind = strings.ToUpper(format.Printable(fmt.Sprintf("%.1s", p.Kind)))
			// The driver gives 0 for every process of another namespace.
			same := slices.IndexFunc(all[first:], func(known process) bool { return known.PID == p.PID && p.PID != 0 })
			if same < 0 {
				all = append(all, process{p, c.Index})
			} else if known := &all[first+same]; !strings.Contains(known.Kind, p.Kind) {
				known.Kind += "+" + p.Kind
			}
		}
	}
	slices.SortStableFunc(all, func(a, b process) int {
		switch o {
		case byMemory:
			return cmp.Compare(b.MemoryBytes.Value, a.MemoryBytes.Value)
		case byUser:
			return cmp.Compare(a.User, b.User)
		default:
			return cmp.Or(cmp.Compare(a.gpu, b.gpu), cmp.Compare(a.PID, b.PID))
		}
	})
	return all
}

func (p process) cells(now time.Time) []string {
	command := cmp.Or(format.Printable(p.Name), "(not visible)")
	if p.Gone {
		command = "(has ended)"
	}
	size := "-"
	if p.MemoryBytes.Valid {
		size = format.Bytes(p.MemoryBytes.Value)
	}
	age := "-"
	if !p.Started.IsZero() {
		age = format.Span(now.Sub(p.Started).Seconds())
	}
	job := p.Owner
	job.User = ""
	return []string{fmt.Sprint(p.gpu), fmt.Sprint(p.PID), cmp.Or(format.Printable(p.User), "-"), p.Kind, size, age, command, format.Owner(job)}
}

// processTable returns a heading, and a line for each process. A width of 0 is no limit.
func processTable(processes []process, now time.Time, width int) (heading string, lines []string) {
	const widestCell = 16
	separator := "  "
	if width > 0 && width < roomyWidth {
		separator = " "
	}
	rows := [][]string{{"GPU", "PID", "USER", "TYPE", "MEMORY", "AGE", "COMMAND", "JOB"}}
	isNumber := []bool{true, true, false, false, true, true, false}
	for _, p := range processes {
		rows = append(rows, p.cells(now))
	}
	if job := len(isNumber); !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[job] != "" }) {
		rows[0][job] = ""
	}
	widths := []int{leadWidth, 0, 0, 0, len("100.0 GiB"), len("100 min"), 0}
	for _, row := range rows {
		for i := range widths {
			if width > 0 {
				row[i] = cut(row[i], widestCell)
			}
			widths[i] = max(widths[i], lipgloss.Width(row[i]))
		}
	}
	for _, row := range rows {
		for i := range widths {
			if isNumber[i] {
				row[i] = padLeft(row[i], widths[i])
			} else {
				row[i] = padRight(row[i], widths[i])
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(row, separator), " "))
	}
	return lines[0], lines[1:]
}

// processesNote has a line if the table may lack some of the cards' processes, or is empty.
func processesNote(cards []card, listed int) []string {
	var unread, hidden []int
	for _, c := range cards {
		if !c.sample.Processes.Valid && c.instances == nil {
			unread = append(unread, c.Index)
		} else if c.Busy && len(c.Processes) == 0 && len(c.sample.Processes.Value) == 0 {
			hidden = append(hidden, c.Index)
		}
	}
	switch {
	case unread != nil:
		return []string{faint.Render("The processes of " + format.GPUs(unread) + " cannot be read.")}
	case hidden != nil:
		return []string{"Something that cannot be seen from here is using " + format.GPUs(hidden) + "."}
	case listed == 0:
		return []string{faint.Render("The driver lists no process.")}
	}
	return nil
}
