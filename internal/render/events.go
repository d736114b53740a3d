package render

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// Event writes one line: when, which card, what kind, and the message.
func Event(w io.Writer, e api.Event) error {
	when := "-"
	kind := string(e.Kind)
	if e.FirstSeen.Valid {
		when = e.FirstSeen.Value.Local().Format(time.DateTime)
	}
	switch {
	case e.Xid.Valid:
		kind = fmt.Sprint("Xid ", e.Xid.Value)
	case e.SXid.Valid:
		kind = fmt.Sprint("SXid ", e.SXid.Value)
	}
	if e.Count > 1 {
		kind += fmt.Sprint(" x", e.Count)
	}
	card := cmp.Or(e.PCIPrefix.Value, fmt.Sprintf("%.12s", string(e.UUID)), "node")
	_, err := fmt.Fprintln(w, format.Printable(fmt.Sprintf("%-19s  %-12s  %-15s  %s", when, card, kind, e.Message)))
	return err
}
