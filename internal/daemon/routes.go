package daemon

import (
	"fmt"
	"net/http"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/pause"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/version"
	"github.com/gpud/gpud/internal/worker"
)

// A route's handler returns an error only if it has written nothing.
type route struct {
	method, path string
	handle       func(http.ResponseWriter, *http.Request) error
}

// routes is the whole API, as api/openapi.json describes it. Anyone may GET; only an admin may POST.
func (d *daemon) routes() []route {
	return []route{
		{http.MethodGet, "/healthz", d.getLiveness},
		{http.MethodGet, "/metrics", d.getMetrics},
		{http.MethodGet, "/v1/gpus", d.getGPUs},
		{http.MethodGet, "/v1/gpus/{id}", d.getGPU},
		{http.MethodGet, "/v1/samples", d.getSamples},
		{http.MethodGet, "/v1/health", d.getHealth},
		{http.MethodGet, "/v1/events", d.getEvents},
		{http.MethodPost, "/v1/selftest", d.postSelftest},
		{http.MethodPost, reportsPath, d.postReport},
		{http.MethodPost, "/v1/ack", d.postAck},
		{http.MethodPost, "/v1/pause", d.postPause},
		{http.MethodPost, "/v1/resume", d.postResume},
	}
}

// handler gives the advice to those who ask for any other route.
func (d *daemon) handler(routes []route, advice string) http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route.path, func(w http.ResponseWriter, r *http.Request) {
			w, end := d.inTurn(w, r)
			defer end()
			err := d.admit(w, r, route.method)
			if err == nil {
				err = route.handle(w, r)
			}
			if err != nil {
				writeError(w, err)
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, refuse(http.StatusNotFound, api.ReasonNotFound, "there is no route %.100q. %s", r.URL.Path, advice))
	})
	return mux
}

func (d *daemon) admit(w http.ResponseWriter, r *http.Request, method string) error {
	switch {
	case headerBytes(r) > headerLimit:
		return refuse(http.StatusRequestHeaderFieldsTooLarge, api.ReasonOverLimit, "the request's path and headers are over %d KiB. Send fewer.", headerLimit>>10)
	case r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet):
		w.Header().Set("Allow", method)
		return refuse(http.StatusMethodNotAllowed, api.ReasonUsage, "this route does not take %.20q. Use %s.", r.Method, method)
	case method == http.MethodPost:
		caller := peerOf(r)
		if !d.isAdmin(caller) {
			var next string
			if r.Pattern == reportsPath { // any user's self-test sends one
				next = d.takeHint(w, r)
			} else {
				d.log.Warn("request denied", zap.String("route", r.Pattern), zap.Uint32("uid", caller.uid))
			}
			return refuse(http.StatusForbidden, api.ReasonDenied,
				"user %d may only read. Run it as root or as the daemon's user, or join the group that admin_group names.%s", caller.uid, next)
		}
		d.log.Info("request", zap.String("route", r.Pattern), zap.Uint32("uid", caller.uid))
	}
	return nil
}

func (d *daemon) getLiveness(w http.ResponseWriter, _ *http.Request) error {
	if silent := time.Since(*d.lastBeat.Load()); silent > 20*beat {
		return refuse(http.StatusServiceUnavailable, api.ReasonFailed, "the daemon's main loop has stood still for %v. Restart it.", silent.Round(time.Second))
	}
	c := d.cache.Load()
	writeJSON(w, http.StatusOK, encode(api.Daemon{Version: version.String(), PID: os.Getpid(), State: c.state(), Problem: c.Problem}))
	return nil
}

// known returns the cache, or why it holds no GPU.
func (d *daemon) known() (*cache, error) {
	c := d.cache.Load()
	if c.GPUs == nil {
		return nil, refusal{http.StatusServiceUnavailable, c.Problem}
	}
	return c, nil
}

func (d *daemon) getGPUs(w http.ResponseWriter, _ *http.Request) error {
	c, err := d.known()
	if err == nil {
		writeWithAge(w, c.list, ageOf(c.Samples))
	}
	return err
}

func (d *daemon) getGPU(w http.ResponseWriter, r *http.Request) error {
	c, err := d.known()
	if err != nil {
		return err
	}
	id := r.PathValue("id")
	switch places := node.Matching(c.GPUs, id); len(places) {
	case 0:
		return refuse(http.StatusNotFound, api.ReasonNotFound, "%.100q names no GPU. Give an index, a UUID or a PCI address, as /v1/gpus shows them.", id)
	case 1:
		writeWithAge(w, c.gpus[places[0]], ageOf(c.Samples[places[0]:][:1]))
		return nil
	default:
		return suite.Usagef("%q matches both %s and %s. Give more of the UUID.", id, c.GPUs[places[0]].UUID, c.GPUs[places[1]].UUID)
	}
}

func (d *daemon) getSamples(w http.ResponseWriter, _ *http.Request) error {
	c, err := d.known()
	if err == nil {
		writeJSON(w, http.StatusOK, encode(api.Samples{PollIntervalSeconds: d.settings.Load().PollInterval.Seconds(), GPUs: c.agedSamples()}))
	}
	return err
}

func (d *daemon) postPause(w http.ResponseWriter, r *http.Request) error {
	var request api.PauseRequest
	if err := readRequest(w, r, &request); err != nil {
		return err
	}
	duration, err := durationOf("duration_seconds", request.DurationSeconds)
	if err != nil {
		return err
	}
	if hasLeft(r) {
		return nil
	}
	holders, err := pause.Begin(duration)
	if err != nil {
		return err
	}
	d.steer()
	state, err := append(holders, worker.Abandoned()...).Wait(r.Context())
	if err != nil {
		d.log.Warn("the GPUs were not let go", zap.Error(err))
		return refusal{http.StatusConflict, problemOf(err)}
	}
	writeJSON(w, http.StatusOK, encode(state))
	return nil
}

// hasLeft gives the server a moment to notice a closed connection. A caller that gave up
// on a stuck daemon has paused or resumed by itself, and may have undone that since.
func hasLeft(r *http.Request) bool {
	select {
	case <-r.Context().Done():
		return true
	case <-time.After(20 * time.Millisecond):
		return false
	}
}

func (d *daemon) postResume(w http.ResponseWriter, r *http.Request) error {
	if err := readRequest(w, r, &struct{}{}); err != nil {
		return err
	}
	if hasLeft(r) {
		return nil
	}
	if err := pause.End(); err != nil {
		return err
	}
	d.steer()
	writeJSON(w, http.StatusOK, encode(api.Pause{}))
	return nil
}

func refuse(status int, code api.Reason, format string, args ...any) refusal {
	return refusal{status, &api.Problem{Code: code, Message: fmt.Sprintf(format, args...)}}
}
