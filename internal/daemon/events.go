package daemon

import (
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

func (d *daemon) getEvents(w http.ResponseWriter, r *http.Request) error {
	since, follow, err := readEventsQuery(r.URL.RawQuery)
	if err != nil {
		return err
	}
	if !follow {
		writeJSON(w, http.StatusOK, encode(api.Events{Events: d.keeper.eventsSince(since)}))
		return nil
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	if r.Method == http.MethodHead {
		return nil
	}
	events, later := d.keeper.follow(since)
	defer d.keeper.unfollow(later)
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{}) // or the server would take a quiet caller for one that has left
	for open := true; open; {
		_ = control.SetWriteDeadline(time.Now().Add(transferLimit))
		for _, e := range events {
			_, _ = w.Write(encode(e)) // the flush fails too
		}
		if control.Flush() != nil {
			break
		}
		select {
		case events, open = <-later:
		case <-r.Context().Done():
			open = false
		}
	}
	return nil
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
		err = suite.Usagef("cannot use the query %.100q. Give since=2026-03-01T14:30:00Z, follow=true, or both.", raw)
	}
	return since, follow, err
}
