package lease

import (
	"os"
	"path/filepath"
	"strconv"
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

// FuzzStat: a process's name changes nothing that is read after it.
func FuzzStat(f *testing.F) {
	f.Add("a) Z 1 (\n", uint64(77))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, name string, ticks uint64) {
		stat := "9 (" + name + ") S 1 9 9 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 " + strconv.FormatUint(ticks, 10) + " 4096 1\n"
		simtest.Check(t, os.WriteFile(dir+"/stat", []byte(stat), 0o644))
		if state, got := readStat(dir); state != "S" || got != ticks {
			t.Errorf("%q gave %q and %d", stat, state, got)
		}
	})
}
