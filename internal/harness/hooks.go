package harness

import (
	"context"

	"github.com/gpud/gpud/api"
)

// Hooks connect a test to the process that supervises it. They travel in the
// context, which keeps them out of selftest's public options.
type Hooks struct {
	// Step is told what is about to be done. A patient step may rightly take long,
	// and hanging in it says nothing against the GPU.
	Step func(name string, patient bool)
	// Failing is told of a wrong result at once, since a dying card may not let the check end.
	Failing func(api.Check)
	// TakeBus waits until no other test is timing copies to the host. If it gives
	// up waiting, alone is false.
	TakeBus func() (release func(), alone bool)
	// Xids gets those that NVML reported during the test. If it is nil, nothing listens for them.
	Xids func([]api.Event)
}

type hooksKey struct{}

// WithHooks returns a context that carries hooks. Only Xids may be nil.
func WithHooks(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, hooks)
}

// HooksOf returns the context's hooks, or ones that do nothing.
func HooksOf(ctx context.Context) Hooks {
	if hooks, ok := ctx.Value(hooksKey{}).(Hooks); ok {
		return hooks
	}
	return Hooks{Step: func(string, bool) {}, Failing: func(api.Check) {}, TakeBus: func() (func(), bool) { return func() {}, true }}
}
