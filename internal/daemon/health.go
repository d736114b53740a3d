package daemon

import (
	"net/http"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/status"
)

// settled gives the tracker a moment to catch up with a start, a pause or a resume.
func (d *daemon) settled() *statusData {
	for started := time.Now(); d.tracker.published.Load().state != errcode.Of(d.cache.Load().Problem) && time.Since(started) < time.Second; {
		time.Sleep(2 * time.Millisecond)
	}
	return d.tracker.published.Load()
}

func (d *daemon) settledHealth() api.Health {
	d.tracker.awaitPending()
	return d.settled().health(time.Now())
}

func (d *daemon) getHealth(w http.ResponseWriter, r *http.Request) error {
	h := d.settledHealth()
	h.NotWatched = append(h.NotWatched, d.unwatchedBaseline()...)
	if problem := d.recorder.Problem(); problem != "" {
		h.Notes = append(h.Notes, problem)
	}
	status.Complete(&h)
	writeJSON(w, http.StatusOK, encode(viewOf(r).Health(h)))
	return nil
}

func (d *daemon) postAck(w http.ResponseWriter, r *http.Request) error {
	var request api.AckRequest
	if err := readRequest(w, r, &request); err != nil {
		return err
	}
	if err := status.CheckAck(request); err != nil {
		return err
	}
	if hasDisconnected(r) {
		return nil
	}
	h := d.settledHealth()
	if d.tracker.published.Load().state == errStarting.Code && len(request.GPUs) > 0 {
		return refusal{http.StatusServiceUnavailable, errStarting} // it has no cards to look the names up in
	}
	ack, err := health.NewAck(request, h, d.tracker.published.Load().findings, peerOf(r).name())
	if err != nil && problemOf(err).Code != api.ReasonUsage {
		return refusal{http.StatusServiceUnavailable, problemOf(err)}
	} else if err != nil {
		return err
	}
	answer, err := d.tracker.acknowledge(r.Context(), ack)
	if err == nil {
		writeJSON(w, http.StatusOK, encode(answer))
	}
	return err
}
