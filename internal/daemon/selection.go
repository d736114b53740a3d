package daemon

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/node"
)

// selectionHandler makes one choice at a time, since each starts children.
func (d *daemon) selectionHandler() func(http.ResponseWriter, *http.Request) error {
	turn := make(chan struct{}, 1)
	return func(w http.ResponseWriter, r *http.Request) error { return d.getSelection(w, r, turn) }
}

// getSelection is "gpud select" on a caller's behalf. Unlike any other read it starts a sensor,
// since the cache would not show a job that began a second ago.
func (d *daemon) getSelection(w http.ResponseWriter, r *http.Request, turn chan struct{}) error {
	requirements, err := readSelectionQuery(r.URL.RawQuery)
	if err != nil {
		return err
	}
	d.settled()
	if problem := d.cache.Load().Problem; problem != nil {
		return refusal{http.StatusServiceUnavailable, problem}
	}
	requirements.Source = d.source(peerOf(r).name())
	requirements.Source.ForJob = true
	requirements.Caller.View = viewOf(r)

	// The answer must be sent within twice this limit.
	ctx, cancel := awake.WithTimeout(r.Context(), d.limits.Transfer*3/2)
	defer cancel()
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return refuse(http.StatusTooManyRequests, api.ReasonOverLimit, "the daemon is busy with others' choices of GPUs. Try again later.")
	}
	selection, err := node.Select(ctx, requirements)
	if err != nil {
		return selectionRefusal(err)
	}
	writeJSON(w, http.StatusOK, encode(selection))
	return nil
}

func selectionRefusal(err error) error {
	noFit, isTooFew := errors.AsType[*device.NoFitError](err)
	switch {
	case errcode.Of(err) == api.ReasonUsage:
		return err
	case !isTooFew:
		return refusal{http.StatusServiceUnavailable, problemOf(err)}
	case errors.Is(err, node.ErrUnderTest):
		return refuse(http.StatusConflict, api.ReasonUnderTest, "%v\nAsk again in a moment.", noFit)
	case noFit.Lasting:
		return refuse(http.StatusConflict, api.ReasonNoFit, "%v\nWaiting would not help.", noFit)
	}
	return refuse(http.StatusConflict, api.ReasonBusy, "%v\nTry again later.", noFit)
}

func readSelectionQuery(raw string) (r node.Requirements, err error) {
	r.Caller = &node.Caller{Env: map[string]string{}}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return r, errcode.Usagef("cannot read the query %.100q. See openapi.json.", raw)
	}
	for key := range query {
		switch value := query.Get(key); key {
		case "count":
			r.Count, err = smallNumber(value)
		case "min_free_bytes":
			r.MinFreeBytes, err = strconv.ParseUint(value, 10, 64)
		case "min_sm_arch":
			r.MinSMArch, err = smallNumber(value)
		case "require":
			for _, name := range query[key] {
				r.Features = append(r.Features, device.Feature(name))
			}
		case "cuda_visible_devices", "cuda_device_order", strings.ToLower(lease.Variable):
			r.Caller.Env[strings.ToUpper(key)] = value
		case "minor_numbers":
			r.Caller.Minors, err = smallNumbers(value)
		default:
			return r, errcode.Usagef("there is no parameter %.100q. See openapi.json.", key)
		}
		if err != nil {
			return r, errcode.Usagef("cannot use %.100q for %s. Give whole numbers from 0.", query.Get(key), key)
		}
	}
	// With no candidates, any other error is in the needs.
	_, err = device.Choose(r.Needs, nil)
	if _, isTooFew := errors.AsType[*device.NoFitError](err); !isTooFew {
		return r, errcode.Usagef("%.200s.", err.Error())
	}
	return r, nil
}

func smallNumber(text string) (int, error) {
	number, err := strconv.ParseUint(text, 10, 16)
	return int(number), err
}

// smallNumbers never returns nil without an error, since an empty list is not the lack of one.
func smallNumbers(text string) ([]int, error) {
	numbers := []int{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		number, err := smallNumber(item)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}
