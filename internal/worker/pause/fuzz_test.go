package pause

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
)

// FuzzMarker: only a readable time that has passed ends a pause.
func FuzzMarker(f *testing.F) {
	for _, seed := range []string{"", `{"paused":true}`, `{"until":"2001-01-01T00:00:00Z"}`, `{"until":"2999-01-01T00:00:00Z"}`, `{"until":"2001-01-01T00:00:00Z"`} {
		f.Add([]byte(seed))
	}
	ctx := WithSocket(f.Context(), filepath.Join(f.TempDir(), "gpud.sock"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(markerPath(ctx), data, 0o644); err != nil {
			t.Fatal(err)
		}
		var written struct{ Until time.Time }
		_ = json.Unmarshal(data, &written)
		got := Current(ctx)
		if hasEnded := !written.Until.IsZero() && written.Until.Before(time.Now()); got.Paused == hasEnded || hasEnded && got != (api.Pause{}) {
			t.Errorf("%q gave %+v", data, got)
		}
	})
}
