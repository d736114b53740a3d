package compare_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/simtest"
)

func compact(text string) string {
	var b bytes.Buffer
	if err := json.Compact(&b, []byte(text)); err != nil {
		panic(err)
	}
	return b.String()
}

func reindented(t *testing.T, text, indent string) string {
	var b bytes.Buffer
	simtest.Check(t, json.Indent(&b, []byte(text), "", indent))
	return b.String()
}

// sorted is as "jq -S" prints it.
func sorted(t *testing.T, text string) string {
	var value any
	simtest.Check(t, json.Unmarshal([]byte(text), &value))
	return indented(t, value)
}

func labelled(label, text string) string {
	return label + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+label) + "\n"
}

func TestSavedForms(t *testing.T) {
	fleet := newFleet(t, 2, 20)
	scaleWrites(&fleet[1].GPUs[19], 0.8)
	check(&fleet[0].GPUs[0], "sm").Detail = `a "quote, {"schema": and \`
	a, b := printed(fleet[0]), printed(fleet[1])
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(a + b))
	_ = zipper.Close()
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+a+b)))
	array, _ := json.MarshalIndent(fleet, "", "\t")
	var folded string
	for piece := range slices.Chunk([]byte(compact(b)), 1024) {
		folded += "1: " + string(piece) + "\n"
	}
	for name, text := range map[string]string{
		"gzip": zipped.String(), "UTF-16": string(wide), "marks": "\ufeff" + a + "\ufeff" + b,
		"CRLF": strings.ReplaceAll(a+b, "\n", "\r\n"), "CR": strings.ReplaceAll(a+b, "\n", "\r"),
		"lines": compact(a) + "\n" + compact(b), "one line": compact(a) + compact(b), "array": string(array),
		"pdsh": labelled("n-1.example: ", a) + labelled("n-2.example: ", b), "folded": labelled("0: ", a) + folded,
		"one space": reindented(t, a, " ") + reindented(t, b, " "), "sorted keys": sorted(t, a) + sorted(t, b),
		"a key added": a + `{"rack":"` + strings.Repeat("x", 100) + `","kind":"report","selftest":` + compact(b) + "}",
		"other dates": strings.ReplaceAll(a+b, "-25T", "-25 "),
		"messages":    "srun: job 7 queued\n" + strings.Replace(a, "\n", "\nModules loaded\n", 1) + "Done\n" + b,
	} {
		if r := compareStream(t, 0, text); r.GPUCount != 40 || named(r.SlowOutliers) != "node01/19" {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestUnreadableAmongOthers(t *testing.T) {
	fleet := newFleet(t, 3, 1)
	bad := printed(fleet[1])
	for _, c := range [][2]string{
		{bad[:900], "cut short"}, {compact(bad)[:900] + "\n", "cut short"}, {strings.TrimPrefix(bad, "{"), "start is missing"},
		{strings.ReplaceAll(bad, `"pass"`, `pass"`), "damaged"}, {strings.ReplaceAll(bad, `"bad_sms": []`, `"bad_sms": [`), "damaged"},
		{strings.Replace(bad, `"seed": 1`, `"seed": "1"`, 1), `"seed"`},
		{strings.Replace(bad, `"schema": 1`, `"schema": 2`, 1), "newer gpud"}, {`{"gpus":[]}`, "not a self-test"},
		{`{"error":{"code":"usage","message":"no flag"}}`, "no flag"}, {"7: gpud: command not found\n", "command not found"},
	} {
		r := compareStream(t, 3, printed(fleet[0])+c[0]+printed(fleet[2]))
		if r.NodeCount != 2 || len(r.Unreadable) != 1 || !strings.Contains(r.Unreadable[0].Detail, c[1]) {
			t.Errorf("%s: %+v", c[1], r)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	n := simtest.NewNode(t)
	n.Write("good", printed(newFleet(t, 1, 1)...))
	n.Write("empty", "")
	n.Write("xz", "\xfd7zXZ\x00\x00\x04")
	n.Write("endless", `{"host":"`+strings.Repeat("x", 17<<20))
	for path, want := range map[string]string{
		"empty": "no report", "absent": "no such file", ".": "directory", "xz": "Unpack or convert it", "endless": "over 16 MiB", "/dev/zero": "after 16 MiB",
	} {
		if r := simtest.RunJSON[compare.Result](n, 3, "compare", path, "good"); r.NodeCount != 1 || !strings.Contains(fmt.Sprint(r.Unreadable), want) {
			t.Errorf("%s: %+v", path, r)
		}
	}
	n.Write("many", strings.Repeat(`{"schema":`+"\n", 250_001))
	for _, args := range [][]string{{"compare"}, {"compare", "good", "--gpu=1"}, {"compare", "many"}} {
		if r := n.Run(args...); r.Exit != 2 || r.Stderr == "" {
			t.Errorf("%v: exit %d: %s", args, r.Exit, r.Stderr)
		}
	}
}

// interleave deals out runs of each text's lines, as a launcher does.
func interleave(rng *rand.Rand, texts []string, longestRun int) string {
	var queues [][]string
	for _, text := range texts {
		queues = append(queues, slices.Collect(strings.Lines(text)))
	}
	var b strings.Builder
	for len(queues) > 0 {
		i := rng.IntN(len(queues))
		run := min(len(queues[i]), 1+rng.IntN(longestRun))
		b.WriteString(strings.Join(queues[i][:run], ""))
		queues[i] = queues[i][run:]
		if len(queues[i]) == 0 {
			queues = slices.Delete(queues, i, i+1)
		}
	}
	return b.String()
}

func TestPlantedFaultsAreFoundAndNoOthers(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		fleet := newFleet(t, rapid.IntRange(6, 9).Draw(rt, "nodes"), 2)
		roles := rng.Perm(len(fleet))
		slow, wrong, cut := &fleet[roles[0]], &fleet[roles[1]], roles[2]
		scaleWrites(&slow.GPUs[1], 0.7)
		check(&wrong.GPUs[0], "model").Digest = "odd"
		var plain, withLabels []string
		for i := range fleet {
			scaleWrites(&fleet[i].GPUs[0], 1-0.03*rng.Float64())
			text := printed(fleet[i])
			plain = append(plain, text)
			if i == cut {
				text = text[:1+rng.IntN(len(text)-2)]
			}
			withLabels = append(withLabels, labelled(fmt.Sprintf("%2d: ", i), text))
		}
		r := compareStream(t, 1, interleave(rng, withLabels, 40))
		if named(r.SlowOutliers) != slow.Host+"/1" || named(r.DifferentBits) != wrong.Host+"/0" || r.NodeCount != len(fleet)-1 ||
			len(r.Unreadable) != 1 || !strings.HasSuffix(r.Unreadable[0].Source, fmt.Sprint("label ", cut)) {
			rt.Fatalf("with labels: %+v", r)
		}
		// Without labels reports may be lost, but never in silence, and no fault may move to another node.
		r = compareStream(t, -1, interleave(rng, plain, 1500))
		if !strings.Contains(slow.Host+"/1", named(r.SlowOutliers)) || r.Verdict == "unhealthy" && named(r.DifferentBits) != wrong.Host+"/0" ||
			r.NodeCount < len(fleet) && len(r.Unreadable) == 0 {
			rt.Fatalf("without labels: %+v", r)
		}
	})
}

func TestSwappedHalvesBlameNoNode(t *testing.T) {
	fleet := newFleet(t, 5, 2)
	check(&fleet[0].GPUs[1], "model").Digest = "odd"
	a, b := printed(fleet[0]), printed(fleet[1])
	half := strings.Index(a, `      "index": 1`)
	r := compareStream(t, 3, a[:half]+b[:half]+a[half:]+b[half:]+printed(fleet[2:]...))
	if len(r.DifferentBits) > 0 || len(r.Unreadable) != 2 || r.NodeCount != 3 {
		t.Errorf("%+v", r)
	}
}
