package limits

import (
	"testing"
	"time"
)

func TestOnlyTheNamedLimitsChange(t *testing.T) {
	want := Default()
	want.Retry = 10 * time.Millisecond
	want.Silence = time.Second
	got, err := Parse("retry=10ms,silence=1s")
	if err != nil || Of(With(t.Context(), got)) != want {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
	if Of(t.Context()) != Default() {
		t.Error("a plain context does not give the default limits")
	}
}

func TestWrongLimitsAreRefused(t *testing.T) {
	for _, text := range []string{"step", "step=0s", "step=-1s", "step=soon", "steps=1s", "step=1s,"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
