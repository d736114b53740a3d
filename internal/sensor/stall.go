package sensor

import (
	"context"
	"fmt"
	"sync"

	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
)

type stallKey struct{}

// WithStallNotice returns a context in which the first single reading that stalls says what holds it up.
func WithStallNotice(ctx context.Context, say func(string)) context.Context {
	var once sync.Once
	return context.WithValue(ctx, stallKey{}, func(text string) { once.Do(func() { say(text) }) })
}

func announceStall(ctx context.Context, step worker.Step) {
	say, isWanted := ctx.Value(stallKey{}).(func(string))
	if !isWanted {
		return
	}
	who := "the driver"
	if step.GPU.Valid {
		who = fmt.Sprint("gpu ", step.GPU.Value)
	}
	limit := limits.Of(ctx).Step
	if step.Patient {
		limit = limits.Of(ctx).Starting()
	}
	say(fmt.Sprintf("%s has yet to answer %s, and gets up to %.0f s.", who, step.Name, limit.Seconds()))
}
