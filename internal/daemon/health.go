package daemon

import (
	"net/http"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/status"
)

const noteLimit = 1000

// settled gives the tracker a moment to catch up with a start, a pause or a resume.
func (d *daemon) settled() *statusData {
	for started := time.Now(); d.tracker.published.Load().state != errcode.Of(d.cache.Load().Problem) && time.Since(started) < time.Second; {
		time.Sleep(2 * time.Millisecond)
	}
	return d.tracker.published.Load()
}

func (d *daemon) settledHealth() api.Health {
	return d.settled().health(time.Now())
}

func (d *daemon) getHealth(w http.ResponseWriter, _ *http.Request) error {
	h := d.settledHealth()
	status.Complete(&h)
	writeJSON(w, http.StatusOK, encode(h))
	return nil
}

func (d *daemon) postAck(w http.ResponseWriter, r *http.Request) error {
	var request api.AckRequest
	if err := readRequest(w, r, &request); err != nil {
		return err
	}
	if request.All == (len(request.GPUs)+len(request.Codes) > 0) {
		return errcode.Usagef("say what to acknowledge: give gpus, codes or both, or else all.")
	}
	if len(request.Note) > noteLimit {
		return errcode.Usagef("the note has %d bytes. Keep it to %d.", len(request.Note), noteLimit)
	}
	h := d.settledHealth()
	cards, err := health.Choose(h, request.GPUs)
	if err != nil && problemOf(err).Code != api.ReasonUsage {
		return refusal{http.StatusServiceUnavailable, problemOf(err)}
	} else if err != nil {
		return err
	}

	// An incident is shown under one code, and is cleared as a whole.
	incidents := health.AllFindings(h)
	answer, err := d.tracker.acknowledge(func(f *api.Finding) bool {
		hasCode := len(request.Codes) == 0 || slices.Contains(request.Codes, f.Code) || slices.ContainsFunc(incidents, func(i api.Finding) bool {
			return slices.Contains(request.Codes, i.Code) && slices.Contains(i.Related, f.Code) && (i.PCIPrefix == f.PCIPrefix || !f.PCIPrefix.Valid)
		})
		return hasCode && (len(request.GPUs) == 0 || cards.Has(f.Card))
	}, peerOf(r).name(), request.Note)
	if err == nil {
		writeJSON(w, http.StatusOK, encode(answer))
	}
	return err
}
