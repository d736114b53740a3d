package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/gpud/gpud/api"
)

// Health returns the verdict on the node and on each GPU. A bad one is not an error.
func (c *Client) Health(ctx context.Context) (api.Health, error) {
	return call[api.Health](ctx, c, http.MethodGet, "/v1/health", nil)
}

// Events returns what has happened since a time, or with the zero time all that is remembered.
func (c *Client) Events(ctx context.Context, since time.Time) (api.Events, error) {
	return call[api.Events](ctx, c, http.MethodGet, "/v1/events?"+sinceQuery(since).Encode(), nil)
}

// FollowEvents hands over what [Client.Events] would return, and then each new event. It
// returns only with an error: that of ctx, that of receive, or why the stream broke off.
func (c *Client) FollowEvents(ctx context.Context, since time.Time, receive func(api.Event) error) error {
	query := sinceQuery(since)
	query.Set("follow", "true")
	stream, err := c.send(ctx, http.MethodGet, "/v1/events?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	for decoder := json.NewDecoder(stream); ; {
		var event api.Event
		if err := decoder.Decode(&event); err != nil {
			return fmt.Errorf("the daemon's events broke off: %w", cmp.Or(ctx.Err(), err))
		}
		if err := receive(event); err != nil {
			return err
		}
	}
}

func sinceQuery(since time.Time) url.Values {
	if since.IsZero() {
		return url.Values{}
	}
	return url.Values{"since": {since.UTC().Format(time.RFC3339Nano)}}
}

// Ack clears standing findings, and keeps their history.
func (c *Client) Ack(ctx context.Context, request api.AckRequest) (api.Acknowledgement, error) {
	return call[api.Acknowledgement](ctx, c, http.MethodPost, "/v1/ack", request)
}

// Record hands the daemon the report of a self-test that ran elsewhere on this node. A
// caller who may only read is denied, but the daemon then tests any GPU that failed.
func (c *Client) Record(ctx context.Context, report api.Report) (api.Receipt, error) {
	return call[api.Receipt](ctx, c, http.MethodPost, "/v1/reports", report)
}
