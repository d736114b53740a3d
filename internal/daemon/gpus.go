package daemon

import (
	"net/http"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/identity"
)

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
	switch places := identity.Matching(c.GPUs, id); len(places) {
	case 0:
		return refuse(http.StatusNotFound, api.ReasonNotFound, "%.100q names no GPU. Give an index, a UUID or a PCI address, as /v1/gpus shows them.", id)
	case 1:
		writeWithAge(w, c.gpus[places[0]], ageOf(c.Samples[places[0]:][:1]))
		return nil
	default:
		return errcode.Usagef("%q matches both %s and %s. Give more of the UUID.", id, c.GPUs[places[0]].UUID, c.GPUs[places[1]].UUID)
	}
}

func (d *daemon) getSamples(w http.ResponseWriter, r *http.Request) error {
	c, err := d.known()
	if err == nil {
		samples := c.agedSamples()
		if slices.ContainsFunc(samples, func(s api.Sample) bool { return len(s.Processes.Value) > 0 }) {
			samples = viewOf(r).Samples(samples)
		}
		writeJSON(w, http.StatusOK, encode(api.Samples{PollIntervalSeconds: d.settings.Load().PollInterval.Seconds(), GPUs: samples}))
	}
	return err
}
