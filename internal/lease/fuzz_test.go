package lease

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// FuzzRecord: a file that nobody has locked holds no GPU, whatever it says.
func FuzzRecord(f *testing.F) {
	f.Add([]byte(`{"id":"a","kind":"run","ticket":1,"gpu_uuids":["GPU-1"],"since":"2026-04-01T07:08:09Z","process":{"pid":1,"start_ticks":0}}`))
	f.Add([]byte(`{"id":"../a","waiting":true,"ticket":18446744073709551615}`))
	path := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		simtest.Check(t, os.WriteFile(filepath.Join(path, "a"+suffix), data, 0o644))
		dir, err := os.Open(path)
		simtest.Check(t, err)
		defer func() { _ = dir.Close() }()
		if live, dead, err := scan(dir); err != nil || len(live) > 0 || len(dead) > 0 && dead[0] != "a"+suffix {
			t.Errorf("live %+v, dead %q (%v)", live, dead, err)
		}
	})
}
