package daemon

import (
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/gpud/gpud/internal/errcode"
)

func (d *daemon) getEvents(w http.ResponseWriter, r *http.Request) error {
	since, follow, err := readEventsQuery(r.URL.RawQuery)
	if err != nil {
		return err
	}
	if !follow {
		writeEvents(w, eventsInView(d.tracker.store.EncodedEvents(since), viewOf(r)))
		return nil
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	if r.Method == http.MethodHead {
		return nil
	}
	events, later := d.tracker.follow(since)
	defer d.tracker.unfollow(later)
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{}) // or the server would take a quiet caller for one that has left
	w.WriteHeader(http.StatusOK)
	for open := true; open; {
		_ = control.SetWriteDeadline(time.Now().Add(d.limits.Transfer))
		for e := range eventsInView(events, viewOf(r)) {
			_, _ = w.Write(e) // the flush fails too
			_, _ = io.WriteString(w, "\n")
		}
		if control.Flush() != nil {
			break
		}
		select {
		case batch, more := <-later:
			events = slices.Values(batch)
			open = more
		case <-r.Context().Done():
			open = false
		}
	}
	return nil
}

// writeEvents writes an [api.Events] piece by piece, so that an answer that nobody reads holds no copy of the history.
func writeEvents(w http.ResponseWriter, events iter.Seq[[]byte]) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusOK)
	_, _ = io.WriteString(w, `{"events":[`)
	separator := ""
	for e := range events {
		_, _ = io.WriteString(w, separator)
		if _, err := w.Write(e); err != nil {
			return
		}
		separator = ","
	}
	_, _ = io.WriteString(w, "]}\n")
}

func readEventsQuery(raw string) (since time.Time, follow bool, err error) {
	query, err := url.ParseQuery(raw)
	for key := range query {
		switch value := query.Get(key); {
		case err != nil:
		case key == "since":
			since, err = time.Parse(time.RFC3339, value)
		case key == "follow" && value == "":
			follow = true
		case key == "follow":
			follow, err = strconv.ParseBool(value)
		default:
			err = strconv.ErrSyntax
		}
	}
	if err != nil {
		err = errcode.Usagef("cannot use the query %.100q. Give since=2026-03-01T14:30:00Z, follow=true, or both.", raw)
	}
	return since, follow, err
}
