package flight

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"testing"
	"time"

	"github.com/gpud/gpud/internal/simtest"
)

// Each input is tried as a file and, since few get past the checksum, as the text in one.
func FuzzRecord(f *testing.F) {
	n, packed := counting(f, stepsPerSync)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	simtest.Check(f, err)
	text, err := io.ReadAll(unpacker)
	simtest.Check(f, err)
	f.Add(packed)
	f.Add(text)
	f.Add([]byte(`{"format":1,"start":"2026-03-01T03:00:00Z","end":"2026-03-01T03:00:10Z","gpus":[{"readings":{"a":[]},"counters":{"b":[1e308,1e308]}}]}` + "\n"))
	f.Add([]byte(`{"format":1,"time":"2026-03-01T03:00:00Z","processes":[{"pid":7,"gpu":"GPU-1","ended":true}],"events":[{"kind":"xid"}]}` + "\n"))
	first := n.files(fine)[0]
	packer := gzip.NewWriter(nil)
	f.Fuzz(func(t *testing.T, data []byte) {
		var repacked bytes.Buffer
		packer.Reset(&repacked)
		_, _ = packer.Write(data)
		simtest.Check(t, packer.Close())
		for _, content := range [][]byte{data, repacked.Bytes()} {
			simtest.Check(t, os.WriteFile(first.path(), content, 0o644))
			simtest.Check(t, os.WriteFile(first.as(owners).path(), content, 0o644))
			r := Open(n.dir)
			from, to := epoch, epoch.Add(time.Hour)
			intervals := r.Intervals(from, to)
			for i, in := range intervals {
				if !in.End.After(from) || !in.Start.Before(to) || i > 0 && in.Start.Before(intervals[i-1].Start) {
					t.Errorf("interval %d is from %v to %v", i, in.Start, in.End)
				}
			}
			processes, _ := r.Activity(from, to)
			if _, err := json.Marshal([]any{Merge(intervals...).GPUs, len(r.CoarseIntervals(from, to)), len(processes)}); err != nil {
				t.Error(err)
			}
		}
	})
}
