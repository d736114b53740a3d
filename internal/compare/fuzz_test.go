package compare

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

const sample = `{"schema":1,"host":"n1","level":"standard","seed":1,"verdict":"healthy","gpus":[{"name":"A","verdict":"healthy","speeds_judged":true,"sms":[0,1],` +
	`"checks":[{"name":"sm","detail":"a \" }"},{"name":"model","status":"pass","digest":"ab","measurements":{"write_bytes_per_second":1e9}}]}]}`

func FuzzPrune(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`{"sms":[[{}]], "error":{"message":"x"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		pruned := new(pruner).prune(text)
		if len(pruned) > len(text) || json.Valid(text) && !json.Valid(pruned) {
			t.Fatalf("pruned to %s", pruned)
		}
		// encoding/json also takes keys in other cases, and repeated ones, which gpud never writes.
		var value any
		if json.Unmarshal(text, &value) != nil {
			return
		}
		text, _ = json.Marshal(value)
		text = bytes.ToLower(text)
		if want, err := decode(text, ""); err == nil && !bytes.ContainsRune(text, 'ſ') {
			if got, err := decode(new(pruner).prune(text), ""); !reflect.DeepEqual(got, want) {
				t.Fatalf("pruned %+v (%v)\nwhole %+v", got, err, want)
			}
		}
	})
}

func compareText(t *testing.T, text string) Result {
	var fleet Fleet
	if err := fleet.Read("", strings.NewReader(text)); err != nil {
		t.Skip(err)
	}
	return fleet.Compare()
}

// FuzzStream: nothing that one node prints changes what is read of another, nor do line endings.
func FuzzStream(f *testing.F) {
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(sample), "", "  ")
	for _, seed := range []string{sample + sample, indented.String(), indented.String()[:200] + "\n" + indented.String(), "srun: error\n3: }\n", "[" + sample + "]"} {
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
		if n := len(fleet.nodes); n == 0 || fleet.nodes[n-1].Source != ":1, label 1" || fleet.nodes[n-1].mixed {
			t.Fatalf("the other node's report is lost: %+v", fleet.unreadable)
		}
	})
}
