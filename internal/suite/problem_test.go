package suite

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gpud/gpud/api"
)

func TestCodeOf(t *testing.T) {
	for err, want := range map[error]api.Reason{
		nil: "", (*api.Problem)(nil): "", errors.New("plain"): "", fmt.Errorf("wrapped: %w", Usagef("wrong")): api.ReasonUsage,
	} {
		if got := CodeOf(err); got != want {
			t.Errorf("%#v has the code %q, want %q", err, got, want)
		}
	}
}
