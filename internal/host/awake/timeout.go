package awake

import (
	"context"
	"errors"
	"time"
)

// WithTimeout is [context.WithTimeout], with a deadline that each stop puts off by its length.
func WithTimeout(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	inner, cancel := context.WithCancelCause(parent)
	t := &timeout{Context: inner, parent: parent, started: time.Now(), limit: limit}
	if limit <= 0 {
		cancel(context.DeadlineExceeded)
	}
	go func() {
		for left := t.left(); left > 0 && inner.Err() == nil; left = t.left() {
			select {
			case <-inner.Done():
			case <-time.After(left):
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return t, func() { cancel(nil) }
}

type timeout struct {
	context.Context
	parent  context.Context
	started time.Time
	limit   time.Duration
}

func (t *timeout) left() time.Duration {
	return t.limit - Since(t.started)
}

func (t *timeout) Deadline() (time.Time, bool) {
	own := t.started.Add(t.limit + Stopped(t.started))
	if inherited, ok := t.parent.Deadline(); ok && inherited.Before(own) {
		return inherited, true
	}
	return own, true
}

func (t *timeout) Err() error {
	err := t.Context.Err()
	if err != nil && errors.Is(context.Cause(t.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}

// Value hides the inner context, or those derived from this one would take its error, which is always Canceled.
func (t *timeout) Value(key any) any {
	return t.parent.Value(key)
}
