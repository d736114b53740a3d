package daemon

import (
	"net/http"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/version"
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
		{http.MethodGet, "/v1/selection", d.selectionHandler()},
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
			w, end := d.serialize(w, r)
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
				next = d.retestFailures(w, r)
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
	if silent := awake.Since(*d.lastTick.Load()); silent > 20*tick {
		return refuse(http.StatusServiceUnavailable, api.ReasonFailed, "the daemon's main loop has stood still for %v. Restart it.", silent.Round(time.Second))
	}
	c := d.cache.Load()
	writeJSON(w, http.StatusOK, encode(api.Daemon{Version: version.String(), PID: os.Getpid(), State: c.state(), Problem: c.Problem}))
	return nil
}
