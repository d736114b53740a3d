package render

import (
	"cmp"
	"io"
	"strings"

	"github.com/gpud/gpud/internal/render/query"
)

// Fields shows what "gpud query" can print.
func Fields(w io.Writer, fields []query.Field) error {
	p := newPage(w)
	rows := [][]string{{"FIELD", "UNIT", "FROM", "ALIASES"}}
	for _, f := range fields {
		from := "nvidia-smi"
		if f.Own {
			from = "gpud"
		}
		rows = append(rows, []string{f.Names[0], cmp.Or(f.Unit, "-"), from, strings.Join(f.Names[1:], " ")})
	}
	p.table(rows)
	return p.flush()
}
