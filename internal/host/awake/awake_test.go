package awake

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// run lets time pass with the heartbeat going. A bare sleep is a stop.
func run(d time.Duration) {
	for range d / beat {
		time.Sleep(beat)
		Stopped(time.Now())
	}
	synctest.Wait()
}

func withClock(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		process.start()
		defer func() { process = clock{} }()
		test(t)
		synctest.Wait()
	})
}

func TestStopsAreLeftOut(t *testing.T) {
	withClock(t, func(t *testing.T) {
		const stops = 1000
		started := time.Now()
		run(time.Minute)
		for range stops {
			time.Sleep(time.Hour)
			Stopped(started)
		}
		resumed := time.Now()
		run(time.Second)
		if got, want := Since(started), time.Minute+stops*beat+time.Second; got != want {
			t.Errorf("ran for %v, want %v", got, want)
		}
		if got := Since(resumed); got != time.Second {
			t.Errorf("ran for %v since the last stop, want 1s", got)
		}
	})
}

func TestAStopPutsTheDeadlineOff(t *testing.T) {
	withClock(t, func(t *testing.T) {
		ctx, cancel := WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		derived, stop := context.WithCancel(ctx)
		defer stop()
		time.Sleep(10 * time.Second)
		run(9 * time.Second)
		if deadline, _ := derived.Deadline(); derived.Err() != nil || time.Until(deadline) != beat {
			t.Fatalf("got %v with %v left, want %v left", derived.Err(), time.Until(deadline), beat)
		}
		run(beat)
		for _, err := range []error{ctx.Err(), derived.Err(), context.Cause(ctx), context.Cause(derived)} {
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want the deadline's error", err)
			}
		}
	})
}

func TestTheParentsCauseIsKept(t *testing.T) {
	cause := errors.New("wanted")
	parent, end := context.WithCancelCause(t.Context())
	ctx, cancel := WithTimeout(parent, time.Hour)
	defer cancel()
	end(cause)
	if !errors.Is(ctx.Err(), context.Canceled) || !errors.Is(context.Cause(ctx), cause) {
		t.Errorf("got %v because of %v", ctx.Err(), context.Cause(ctx))
	}
}
