package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
)

const sample = `{"schema":1,"host":"n1","level":"standard","seed":1,"verdict":"healthy","gpus":[{"name":"A","verdict":"healthy","speeds_judged":true,"sms":[0,1],` +
	`"load":{"sm_clock_mhz":1980,"power_limit_watts":700,"nvlinks":18},"peers":[{"to":1,"route":"NV18","direct":true,"status":"pass","bytes_per_second":4e11}],` +
	`"checks":[{"name":"sm","detail":"a \" }"},{"name":"model","status":"pass","digest":"ab"},{"name":"memory","status":"pass","measurements":{"write_bytes_per_second":1e9}}]}]}`

const statusSample = `{"schema":1,"host":"n1","verdict":"degraded","watched":true,"not_watched":[],"network_ports":[{"name":"p/1","active":true,"bits_per_second":4e11}],` +
	`"gpus":[{"name":"A","verdict":"degraded","findings":[{"code":"slow","severity":"warning","recurrences":2}]}]}`

// FuzzDecode: a run that gpud could have printed is read as encoding/json reads it, and no input stops a comparison.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(statusSample))
	f.Add([]byte(`{"schema":1,"kind":"report","verdict":"unknown","status":` + statusSample + `,"selftest":` + sample + `}`))
	f.Add([]byte(`{"sms":[[{}]], "error":{"message":"x"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var fleet Fleet
		if parts, err := fleet.json.decode(text, ""); err == nil {
			fleet.add(parts)
			result, _ := fleet.Compare(newBaseline("", parts))
			if _, err := json.Marshal(result); err != nil {
				t.Fatal(err)
			}
			if len(result.BelowBaseline) > 0 && len(parts) == 1 && len(parts[0].gpus) == 1 && len(parts[0].ports)+len(parts[0].gpus[0].peers) < 2 {
				t.Fatalf("it falls short of itself: %+v", result.BelowBaseline)
			}
		}

		var report api.Report
		if json.Unmarshal(text, &report) != nil {
			return
		}
		text, _ = json.Marshal(report)
		got, err := fleet.json.decode(text, "")
		if err != nil {
			return
		}
		health.RestoreRun(&report)
		if want := runRecord(report, ""); summary(got[0]) != summary(want) {
			t.Fatalf("read as\n%s\nand by encoding/json as\n%s", summary(got[0]), summary(want))
		}
	})
}

func copiesIn(r *record) (text string) {
	r.eachCopy(func(_ *gpu, p peerCopy, c class) { text += fmt.Sprintln(p.to, p.rate, c) })
	return text
}

// summary leaves out what the two readers may rightly differ in: an empty text or list, against none.
func summary(r *record) string {
	text := fmt.Sprintln(r.Origin, r.kind, r.outcome, r.version, r.seed, r.time.UnixNano(), r.injected, activePorts(r.ports))
	for _, g := range r.gpus {
		if g.Name.Value != "" {
			text += fmt.Sprintln(g.Index, g.UUID, g.Name, g.outcome, g.digests, g.speeds, len(g.peers), copiesIn(r), g.link, g.sms, g.powerLimit, g.nvlinks)
		}
	}
	return text
}

func compareText(t *testing.T, text string) Result {
	var fleet Fleet
	if err := fleet.Read("", strings.NewReader(text)); err != nil {
		t.Skip(err)
	}
	result, _ := fleet.Compare(nil) // only a baseline can be refused
	return result
}

// FuzzStream: nothing that one node prints changes what is read of another, nor do line endings.
func FuzzStream(f *testing.F) {
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(sample), "", "  ")
	for _, seed := range []string{sample + sample, indented.String(), indented.String()[:200] + "\n" + indented.String(), "srun: error\n3: }\n", "[" + sample + "]", statusSample} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.Repeat(" ", 1024) + "\n" + text // past what decides the encoding
		result := compareText(t, text)
		if _, err := json.Marshal(result); err != nil || result.NodeCount == 0 && result.Verdict == "healthy" {
			t.Fatalf("%+v: %v", result, err)
		}
		if crlf := compareText(t, strings.ReplaceAll(text, "\n", "\r\n")); len(text) < 32<<10 && !reflect.DeepEqual(crlf, result) {
			t.Fatalf("with CRLF %+v\nwith LF %+v", crlf, result)
		}
		var fleet Fleet
		_ = fleet.Read("", strings.NewReader("1: "+sample[:40]+"\n0: "+strings.ReplaceAll(text, "\n", "\n0: ")+"\n1: "+sample[40:]))
		if n := len(fleet.records); n == 0 || fleet.records[n-1].Source != ":1, label 1" || fleet.records[n-1].mixed {
			t.Fatalf("the other node's report is lost: %+v", fleet.unreadable)
		}
	})
}
