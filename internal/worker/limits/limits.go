// Package limits holds the time limits by which gpud tells slow from hung. They travel
// in a context, so that a test can pass in shorter ones.
package limits

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Variable passes limits to the gpud binary, as in "retry=10ms,silence=1s". It is for tests, and is not a setting.
const Variable = "GPUD_TEST_LIMITS"

// Limits is a set of time limits.
type Limits struct {
	// Stall is how long a step may take before the other GPUs stop waiting for it.
	Stall time.Duration
	// Step is how long a step may take before its GPU counts as hung.
	Step time.Duration
	// Silence is how long the daemon goes without a sample before it calls the driver
	// hung. It is over Step, so that a hang is first pinned on a GPU, if it can be.
	Silence time.Duration
	// Start is added to the limits on starting the driver, and twice to a command's time. Without
	// persistence mode the driver starts every card, one after another, for its first client.
	Start time.Duration
	// Kill is how long a killed child may live before it counts as stuck in the driver.
	Kill time.Duration
	// Retry is the first wait before a failed GPU is read again. The sensor's other waits are multiples of it.
	Retry time.Duration
	// Transfer is how long a caller of the daemon has to send a request, or to take a part of the answer.
	Transfer time.Duration
}

// Default returns the limits that the manual states.
func Default() Limits {
	return Limits{
		Stall:    2 * time.Second,
		Step:     20 * time.Second,
		Silence:  23 * time.Second,
		Kill:     2 * time.Second,
		Retry:    time.Second,
		Transfer: 10 * time.Second,
	}
}

// ForCards returns the limits for a node with so many GPUs.
func (l Limits) ForCards(cards int) Limits {
	const perCard = 6 * time.Second
	l.Start = time.Duration(max(0, cards-1)) * perCard
	return l
}

// Starting is how long a sensor may take to start the driver.
func (l Limits) Starting() time.Duration {
	return 2*l.Step + l.Start
}

// Timeout is the default time for work that needs so much on a node with one GPU. A reading gets half of it.
func (l Limits) Timeout(work time.Duration) time.Duration {
	return work + 2*l.Start
}

// Parse returns the default limits, changed as the text of [Variable] says.
func Parse(text string) (Limits, error) {
	l := Default()
	if text == "" {
		return l, nil
	}
	byName := map[string]*time.Duration{
		"stall": &l.Stall, "step": &l.Step, "silence": &l.Silence, "kill": &l.Kill, "retry": &l.Retry, "transfer": &l.Transfer,
	}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		duration, err := time.ParseDuration(value)
		if err != nil || duration <= 0 || byName[name] == nil {
			return Limits{}, fmt.Errorf("%s has %q, which is not a limit. Unset it: it is for gpud's own tests", Variable, pair)
		}
		*byName[name] = duration
	}
	return l, nil
}

type key struct{}

// With returns a context that carries the limits.
func With(ctx context.Context, l Limits) context.Context {
	return context.WithValue(ctx, key{}, l)
}

// Of returns the limits that ctx carries, or else the default ones.
func Of(ctx context.Context) Limits {
	if l, ok := ctx.Value(key{}).(Limits); ok {
		return l
	}
	return Default()
}
