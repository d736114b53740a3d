package report

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/report/redact"
	"github.com/gpud/gpud/internal/report/webpage"
	"github.com/gpud/gpud/internal/simtest"
)

func TestOtherCommandsJSON(t *testing.T) {
	n := booted(t, "gpus 2", "gpu 1 faulty_sms=2 faulty_kernel=tensor", "gpu 0 slow_sm=1")
	n.Write("selftest.json", n.Expect(1, "", "selftest", "--only", "sm,tensor", "--seed", "3", "--json"))
	page := pageOf(n, 1, "selftest.json")
	simtest.Holds(t, words(page), "Wrong: SM 2", "Slow: SM 1", "have it inspected", "Not measured: its check did not run", "--level standard --seed 3")
	lacks(t, page, "Rehearsal", "0.0 GB/s")
	lacks(t, pageOf(n, 0, "selftest.json", "--gpu", "0"), "Wrong: SM")
	pageOf(n, 1, "selftest.json", "--gpu=0", "--strict")

	simtest.Check(t, os.RemoveAll(n.Path("state"))) // what follows is of another node
	n.SetScenario("gpus 1", "call nvmlDeviceGetTemperature* return=3")
	n.Write("burn.json", n.Expect(0, "", "burn", "--duration", "100ms", "--seed", "4", "--json"))
	simtest.Holds(t, words(pageOf(n, 0, "burn.json")), "Temperature No reading: not supported", "Power 75 W", "gpud burn --seed 4 --duration")
	n.Write("injected.json", n.Expect(1, "", "selftest", "--only", "reduce", "--inject", "reduce", "--json"))
	rehearsal := words(pageOf(n, 1, "injected.json"))
	simtest.Holds(t, rehearsal, "Unhealthy (rehearsal)", "says nothing of the hardware")
	lacks(t, rehearsal, "Drain")
	n.Printk(simtest.Xid(0, 48))
	n.Write("status.json", n.Expect(1, "", "status", "--json"))
	lacks(t, words(pageOf(n, 1, "status.json")), "gives no time")
	var older map[string]any
	simtest.Check(t, json.Unmarshal([]byte(n.Read("status.json")), &older))
	for _, key := range []string{"schema", "gpud_version", "host", "time", "node"} {
		delete(older, key)
	}
	text, err := json.Marshal(older)
	simtest.Check(t, err)
	n.Write("older.json", string(text))
	simtest.Holds(t, words(pageOf(n, 1, "older.json")), simtest.Xid(0, 48), "gives no time")
	n.Write("list.json", n.Expect(0, "", "list", "--json"))
	n.Expect(2, "holds no report", "report", "list.json")
}

// The file was written when schema 1 was new. It is never to be rewritten.
func schema1(t testing.TB) string {
	text, err := os.ReadFile("testdata/schema1.json")
	simtest.Check(t, err)
	return string(text)
}

func TestSchema1AsPeopleSaveIt(t *testing.T) {
	n, text := booted(t), schema1(t)
	n.Write("clean", text)
	want := pageOf(n, 1, "clean")
	simtest.Holds(t, words(want), "node7", "Xid 48", "name=trainer", "Wrong: SM 2", "95% of the pin rate", "Power 75 W", "gpud report --test --seed 1 --duration 1s")

	crlf := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	wide := func(order binary.AppendByteOrder) (out []byte) {
		for _, unit := range utf16.Encode([]rune(crlf)) {
			out = order.AppendUint16(out, unit)
		}
		return out
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = io.WriteString(zip, text)
	simtest.Check(t, zip.Close())
	for name, content := range map[string]string{
		"crlf": crlf, "utf16le": string(wide(binary.LittleEndian)), "utf16be": string(wide(binary.BigEndian)), "gzip": packed.String(),
		"other times":   strings.NewReplacer("-25T", "-25 ", `Z"`, `+0000"`).Replace(text),
		"with progress": "1/3 status\n" + text + "Wrote page.html\n", "in a list": "[\n" + text + "]", "with later keys": `{"later": [1],` + text[1:],
	} {
		n.Write(name, content)
		simtest.Equal(t, name+" gives the same page", pageOf(n, 1, name) == want, true)
	}
	cmd := n.Command("report", "-", "-o", "-")
	cmd.Stdin = strings.NewReader(text)
	piped, _ := cmd.Output()
	simtest.Equal(t, "a pipe gives the same page", string(piped) == want, true)
}

func selftestOf(gpus string) string {
	return `{"schema":1,"seed":1,"level":"deep","verdict":"healthy","gpus":[` + gpus + `]}`
}

func TestBadFilesAreNamed(t *testing.T) {
	n, text := booted(t), schema1(t)
	for message, content := range map[string]string{
		"holds no report. Give":   "",
		"cut short":               text[:len(text)/2],
		"several reports":         text + text,
		"damaged at byte":         `{"verdict": healthy}`,
		"has schema 2":            `{"schema":2,"kind":"report"}`,
		"command's error: no GPU": `{"error":{"code":"no_gpu","message":"no GPU."}}`,
		"not text":                "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR",
		`"gpus.sms" holds a`:      selftestOf(`{"sms":[1e30]}`),
		"100000 GPUs":             selftestOf(strings.Repeat("{},", 99_999) + "{}"),
		"over 250000 entries":     selftestOf(strings.Repeat("{},", 300_000) + "{}"),
		"over 64 KiB":             selftestOf(`{"name":"` + strings.Repeat("x", 70_000) + `"}`),
		"over 32 MiB":             strings.Repeat(" ", 33<<20),
	} {
		n.Write("bad", content)
		n.Expect(2, message, "report", "bad")
	}
	n.Expect(2, "no such file", "report", "missing")
	n.Expect(2, "is a directory", "report", "host")
	simtest.Equal(t, "pages written", len(files(t, n, "*.html")), 0)
}

var absurd = selftestOf(`{"index":-5,"verdict":"fine","sms":[-1,3,9000000000000],"checks":[{"name":"memory","status":"pass","bad_sms":[2000000000],
	"duration_seconds":-1e300,"measurements":{"write_bytes_per_second":-1,"verify_bytes_per_second":1e308,"pin_bytes_per_second":1e-300}}]}`)

func burnOf(samples string) string {
	return `{"schema":1,"seed":1,"verdict":"healthy","gpus":[{"verdict":"healthy","burn":[` + samples + `]}]}`
}

func TestAbsurdValuesGiveASanePage(t *testing.T) {
	n := booted(t)
	n.Write("absurd", absurd)
	page := words(pageOf(n, 3, "absurd"))
	simtest.Holds(t, page, "not drawn: 3", "The saved value is out of range", "1 not judged")
	lacks(t, page, "NaN", "Inf", "GB/s")

	n.Write("shell", strings.Replace(selftestOf(""), "deep", "deep; reboot", 1))
	simtest.Holds(t, pageOf(n, 3, "shell"), "The report holds no GPU", "<li>gpud selftest --seed 1</li>")
}

func TestAMissingReadingIsAGap(t *testing.T) {
	n := booted(t)
	var samples []string
	for i, watts := range []string{"200", "210", `null,"unavailable":{"power_watts":"failed"}`, "1e300", "220"} {
		samples = append(samples, fmt.Sprintf(`{"elapsed_seconds":%d,"sm_clock_mhz":900,"throttling":["power_brake"],"power_watts":%s}`, i, watts))
	}
	n.Write("burn", burnOf(strings.Join(samples, ",")))
	page := pageOf(n, 0, "burn")
	simtest.Holds(t, words(page), "Power 200–220 W", "Gaps in 2 of 5 samples: the reading failed", "No limit is drawn", "held back by power brake")
	line := regexp.MustCompile(`class="line" d="([^"]*)"`).FindStringSubmatch(page)[1]
	simtest.Equal(t, "strokes of "+line, strings.Count(line, "M"), 2)
}

func FuzzSavedReport(f *testing.F) {
	for _, seed := range []string{
		schema1(f), absurd, burnOf(`{"elapsed_seconds":1e-300,"power_watts":0},{"elapsed_seconds":1e9,"power_watts":1e5}`),
		`{"verdict":"unhealthy","not_watched":["<script>"],"findings":[{"severity":"critical","evidence":["name=a, b"]}],"gpus":[{"uuid":null}]}`,
	} {
		f.Add([]byte(seed))
	}
	foreign := regexp.MustCompile(`(?i)<(script|img|iframe|link)| d="[^"]*(NaN|Inf)|ZgotmplZ`)
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := report.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		for _, change := range []func(){func() {}, func() { redact.Report(d) }, func() { _ = d.Narrow([]string{"0"}) }} {
			change()
			var page strings.Builder
			simtest.Check(t, webpage.Write(&page, d))
			if found := foreign.FindString(page.String()); found != "" && !bytes.Contains(bytes.ToLower(data), []byte("zgotmplz")) {
				t.Fatalf("the page holds %q", found)
			}
		}
	})
}
