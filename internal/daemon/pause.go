package daemon

import (
	"net/http"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/pause"
)

func (d *daemon) postPause(w http.ResponseWriter, r *http.Request) error {
	var request api.PauseRequest
	if err := readRequest(w, r, &request); err != nil {
		return err
	}
	duration, err := durationOf("duration_seconds", request.DurationSeconds)
	if err != nil {
		return err
	}
	if hasDisconnected(r) {
		return nil
	}
	holders, err := pause.Begin(r.Context(), duration)
	if err != nil {
		return err
	}
	d.reconcile()
	state, err := append(holders, worker.Abandoned()...).Wait(r.Context())
	if err != nil {
		d.log.Warn("the GPUs were not released", zap.Error(err))
		return refusal{http.StatusConflict, problemOf(err)}
	}
	writeJSON(w, http.StatusOK, encode(state))
	return nil
}

func (d *daemon) postResume(w http.ResponseWriter, r *http.Request) error {
	if err := readRequest(w, r, &struct{}{}); err != nil {
		return err
	}
	if hasDisconnected(r) {
		return nil
	}
	if err := pause.End(r.Context()); err != nil {
		return err
	}
	d.reconcile()
	writeJSON(w, http.StatusOK, encode(api.Pause{}))
	return nil
}
