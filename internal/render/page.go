// Package render shows reports as text: coloured on a terminal, plain in a pipe.
package render

import (
	"fmt"
	"io"
	"os"
	"strings"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// IsTerminal reports whether a person is likely to be reading w.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A page gathers text for one writer.
type page struct {
	strings.Builder
	w        io.Writer
	hasColor bool
	// width is 0 unless the writer is a terminal.
	width int
}

func newPage(w io.Writer) *page {
	p := &page{w: w, hasColor: HasColor(w)}
	if file, ok := w.(*os.File); ok && IsTerminal(w) {
		p.width, _, _ = term.GetSize(int(file.Fd()))
		if p.width < 40 {
			p.width = 80
		}
	}
	return p
}

func (p *page) flush() error {
	_, err := io.WriteString(p.w, p.String())
	return err
}

func (p *page) line(format string, args ...any) {
	fmt.Fprintf(p, format+"\n", args...)
}

// paragraph writes text that may come from outside. On a terminal it wraps, clear of the lead.
func (p *page) paragraph(lead, text string) {
	indent := lipgloss.Width(lead)
	column := indent
	p.WriteString(lead)
	for i, word := range strings.Split(format.Printable(text), " ") {
		switch width := lipgloss.Width(word); {
		case i == 0:
			column += width
		case p.width > 0 && column+1+width > p.width:
			p.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent + width
		default:
			p.WriteString(" ")
			column += 1 + width
		}
		p.WriteString(word)
	}
	p.WriteString("\n")
}

// verdict writes a paragraph that opens with a coloured verdict.
func (p *page) verdict(v api.Verdict, text string) {
	p.paragraph(paint(p, v, string(v))+": ", text)
}

func (p *page) notes(notes []string) {
	for _, note := range notes {
		p.paragraph("Note: ", note)
	}
}

// table aligns rows under the first, which is their heading.
func (p *page) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	for number, row := range rows {
		var line string
		for i, cell := range row {
			line += pad(cell, widths[i]+2)
		}
		line = strings.TrimRight(line, " ")
		if number == 0 {
			line = p.faint(line)
		}
		p.line("%s", line)
	}
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-lipgloss.Width(text)))
}

func (p *page) faint(text string) string {
	return p.styled(lipgloss.NewStyle().Faint(true), text)
}

// paint colours text as a verdict or a status.
func paint[T api.Verdict | api.Status](p *page, kind T, text string) string {
	return p.styled(StyleOf(kind), text)
}

func (p *page) styled(style lipgloss.Style, text string) string {
	if !p.hasColor {
		return text
	}
	return style.Render(text)
}

// gpuCell is the first column of a GPU's row.
func gpuCell(id api.Identity) string {
	if id.ParentUUID != "" {
		return fmt.Sprintf("%d/%s", id.Index, format.Printable(format.ShortUUID(id.UUID)))
	}
	return fmt.Sprint(id.Index)
}

// moreLine ends a list that was cut short.
func moreLine(count int) string {
	return fmt.Sprintf("and %d more, which --verbose lists", count)
}
