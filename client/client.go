// Package client talks to the gpud daemon over its socket. It needs no cgo, and never
// calls the driver, so a GPU that hangs cannot hang the program that uses it.
//
// An error from the daemon is an [*api.Problem]. So is finding no daemon, with the
// code [api.ReasonNoDaemon].
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/gpud/gpud/api"
)

// DefaultSocket is where the daemon listens unless it is told otherwise.
const DefaultSocket = "/run/gpud/gpud.sock"

// Client is safe for concurrent use. It keeps its connections open between calls.
type Client struct {
	transport *http.Transport
	decoded   decodedGPUs
}

// New returns a client of the daemon at the given socket. If that is empty, it takes
// GPUD_SOCKET, or else [DefaultSocket]. It connects at the first call.
func New(socket string) *Client {
	socket = cmp.Or(socket, os.Getenv("GPUD_SOCKET"), DefaultSocket)
	return &Client{transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
			if err != nil {
				return nil, &api.Problem{Code: api.ReasonNoDaemon, Message: fmt.Sprintf(
					"cannot reach the daemon (%v). Start it with 'gpud serve' or its systemd unit, or name its socket with --socket or GPUD_SOCKET.", err)}
			}
			return conn, nil
		},
		DisableCompression: true, MaxIdleConnsPerHost: 64, ReadBufferSize: 16 << 10,
		IdleConnTimeout: time.Minute, // sooner than the daemon's, so that no request meets a closing connection
	}}
}

// Close closes the connections that are not in use.
func (c *Client) Close() {
	c.transport.CloseIdleConnections()
}

// Daemon says whether the daemon is alive, and what it is doing.
func (c *Client) Daemon(ctx context.Context) (api.Daemon, error) {
	return call[api.Daemon](ctx, c, http.MethodGet, "/healthz", nil)
}

// GPUs returns the attributes of every card and MIG instance.
func (c *Client) GPUs(ctx context.Context) (api.List, error) {
	return call[api.List](ctx, c, http.MethodGet, "/v1/gpus", nil)
}

// GPU returns the attributes of the GPU with the given index, UUID, UUID prefix or PCI address.
func (c *Client) GPU(ctx context.Context, id string) (api.GPU, error) {
	data, err := c.read(ctx, http.MethodGet, "/v1/gpus/"+url.PathEscape(id), nil)
	if err != nil {
		return api.GPU{}, err
	}
	return c.decoded.decode(data)
}

// Samples returns the latest live values of every GPU, with their age.
func (c *Client) Samples(ctx context.Context) (api.Samples, error) {
	return call[api.Samples](ctx, c, http.MethodGet, "/v1/samples", nil)
}

// Pause returns once no gpud process holds a GPU. With a duration of zero, the
// pause lasts until [Client.Resume] or a reboot.
func (c *Client) Pause(ctx context.Context, duration time.Duration) (api.Pause, error) {
	return call[api.Pause](ctx, c, http.MethodPost, "/v1/pause", api.PauseRequest{DurationSeconds: duration.Seconds()})
}

// Resume ends a pause, if there is one.
func (c *Client) Resume(ctx context.Context) error {
	_, err := call[api.Pause](ctx, c, http.MethodPost, "/v1/resume", nil)
	return err
}

// Selftest has the daemon test GPUs. A faulty GPU is a verdict in the report, not an
// error. Progress may be nil. Ending ctx ends the test.
func (c *Client) Selftest(ctx context.Context, request api.SelftestRequest, progress func(api.SelftestProgress)) (api.Report, error) {
	stream, err := c.send(ctx, http.MethodPost, "/v1/selftest", request)
	if err != nil {
		return api.Report{}, err
	}
	defer func() { _ = stream.Close() }()
	for decoder := json.NewDecoder(stream); ; {
		var line api.SelftestProgress
		switch err := decoder.Decode(&line); {
		case err != nil:
			return api.Report{}, fmt.Errorf("the daemon's self-test broke off: %w", cmp.Or(ctx.Err(), err))
		case line.Error != nil:
			return api.Report{}, line.Error
		case line.Report != nil:
			return *line.Report, nil
		case progress != nil:
			progress(line)
		}
	}
}

func call[T any](ctx context.Context, c *Client, method, path string, request any) (value T, err error) {
	data, err := c.read(ctx, method, path, request)
	if err == nil {
		err = unreadable(json.Unmarshal(data, &value))
	}
	return value, err
}

// read takes the whole answer, which frees the connection for the next call.
func (c *Client) read(ctx context.Context, method, path string, request any) ([]byte, error) {
	body, err := c.send(ctx, method, path, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	return data, unreadable(err)
}

func unreadable(err error) error {
	if err != nil {
		return fmt.Errorf("cannot read the daemon's answer: %w", err)
	}
	return nil
}

// send returns the body of a successful response.
func (c *Client) send(ctx context.Context, method, path string, request any) (io.ReadCloser, error) {
	var body io.Reader
	if request != nil {
		data, err := json.Marshal(request)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(data)
	}
	r, err := http.NewRequestWithContext(ctx, method, "http://gpud"+path, body)
	if err != nil {
		return nil, err
	}
	response, err := c.transport.RoundTrip(r)
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return nil, problem
	} else if err != nil {
		return nil, fmt.Errorf("the daemon did not answer %s: %w", path, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	var refusal struct{ Error *api.Problem }
	if json.NewDecoder(response.Body).Decode(&refusal) != nil || refusal.Error == nil {
		return nil, fmt.Errorf("the daemon answered %s with %q", path, response.Status)
	}
	return nil, refusal.Error
}
