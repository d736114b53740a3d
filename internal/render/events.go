package render

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// Event writes one line: when, which card, what kind, and the message. The evidence of a finding that was raised follows it.
func Event(w io.Writer, e api.Event) error {
	when := "-"
	if e.FirstSeen.Valid {
		when = e.FirstSeen.Value.Local().Format(time.DateTime)
	}
	const layout = "%-19s  %-12s  %-15s  %s"
	text := format.Printable(fmt.Sprintf(layout, when, eventSubject(e), eventKind(e), eventText(e))) + "\n"
	if e.Kind == api.EventFindingRaised && e.Finding != nil {
		for _, line := range e.Finding.Evidence {
			text += format.Printable(fmt.Sprintf(layout, "", "", "  evidence", line)) + "\n"
		}
	}
	_, err := io.WriteString(w, text)
	return err
}

// eventText adds the owner of the process that met an Xid.
func eventText(e api.Event) string {
	if owner := format.Owner(e.Owner); owner != "" {
		return e.Message + " (" + owner + ")"
	}
	return e.Message
}

func eventKind(e api.Event) string {
	kind := format.EventKind(e)
	if e.Count > 1 {
		kind += fmt.Sprint(" x", e.Count)
	}
	return kind
}

// eventSubject gives the address of a card that has no index, such as one that has been taken out.
func eventSubject(e api.Event) string {
	if e.Index.Valid {
		return fmt.Sprint("gpu ", e.Index.Value)
	}
	return cmp.Or(e.Component.Name, format.UnlistedCard(e.Card))
}
