package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/worker/limits"
)

// A refusal is a problem with its HTTP status.
type refusal struct {
	status int
	*api.Problem
}

func refuse(status int, code api.Reason, format string, args ...any) refusal {
	return refusal{status, &api.Problem{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func (r refusal) body() []byte {
	return encode(map[string]*api.Problem{"error": r.Problem})
}

func problemOf(err error) *api.Problem {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem
	}
	return &api.Problem{Code: api.ReasonFailed, Message: err.Error()}
}

func writeError(w http.ResponseWriter, err error) {
	r, ok := errors.AsType[refusal](err)
	if !ok {
		r = (refusal{http.StatusInternalServerError, problemOf(err)})
		if r.Code == api.ReasonUsage {
			r.status = http.StatusBadRequest
		}
	}
	writeJSON(w, r.status, r.body())
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	write(w, status, "application/json", body)
}

func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	header := w.Header()
	header["Content-Type"], header["Content-Length"] = []string{contentType}, []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has left needs no answer
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// writeWithAge writes in one piece, which takes fewer system calls than two would.
func writeWithAge(w http.ResponseWriter, object []byte, age float64) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = appendWithAge((*buffer)[:0], object, age)
	writeJSON(w, http.StatusOK, *buffer)
}

func headerBytes(r *http.Request) int {
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	return size
}

// readRequest decodes a body of one JSON object. An empty one leaves the defaults.
func readRequest(w http.ResponseWriter, r *http.Request, request any) error {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, api.ReasonOverLimit, "the request's body is over %d MiB. Send less.", bodyLimit>>20)
	if r.ContentLength > bodyLimit {
		return tooLarge
	}
	if r.URL.RawQuery != "" {
		return errcode.Usagef("this route reads nothing from the URL's query. Send a JSON object as the body.")
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, bodyLimit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refuse(http.StatusRequestTimeout, api.ReasonOverLimit, "the request took over %v to arrive. Send it all at once.", limits.Of(r.Context()).Transfer)
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err == nil && len(data) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(request)
		if err == nil && decoder.InputOffset() < int64(len(data)) {
			err = errors.New("more follows the object")
		}
	}
	if err != nil {
		return errcode.Usagef("cannot read the request (%.200s). Send one JSON object, as openapi.json describes it.", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func durationOf(key string, seconds float64) (time.Duration, error) {
	const year = 365 * 24 * time.Hour
	if seconds != 0 && (seconds < 1e-3 || seconds > year.Seconds()) {
		return 0, errcode.Usagef("cannot use %v for %s. Give from a millisecond up to a year, or leave it out.", seconds, key)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}
