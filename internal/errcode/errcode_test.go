package errcode

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gpud/gpud/api"
)

func TestOf(t *testing.T) {
	for err, want := range map[error]api.Reason{
		nil: "", (*api.Problem)(nil): "", errors.New("plain"): "", fmt.Errorf("wrapped: %w", Usagef("wrong")): api.ReasonUsage,
	} {
		if got := Of(err); got != want {
			t.Errorf("%#v has the code %q, want %q", err, got, want)
		}
	}
}
