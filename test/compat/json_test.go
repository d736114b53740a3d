package compat

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// shapeOf lists the path and the type of each value.
func shapeOf(path string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			switch {
			case key == "older_by_seconds": // it is there only on a slow machine
			case strings.HasSuffix(path, ".unavailable"), strings.HasPrefix(path, "compare: .state.") && !strings.Contains(path, "[]"): // the keys are data
				lines = append(lines, shapeOf(path+".*", member)...)
			default:
				lines = append(lines, shapeOf(path+"."+key, member)...)
			}
		}
		return append(lines, path+" object")
	case []any:
		for _, item := range value {
			lines = append(lines, shapeOf(path+"[]", item)...)
		}
		return append(lines, path+" array")
	case float64:
		return []string{path + " number"}
	case nil:
		return nil // a later release may know the value
	}
	return []string{fmt.Sprintf("%s %T", path, value)}
}

// The keys, types and exit statuses of what each command and route gives, on a node with much to say.
func TestJSON(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 5", "gpu * memory=16M fan=30 nvlinks=1 fabric_state=3 retired_pages=0,0,0",
		"gpu 1 faulty_sms=2", "gpu 2 stuck_high=0x100000,3", "gpu 3 processes=7:1M", "call nvmlDeviceGetEccMode gpu=4 return=15")
	n.Boot("first")
	var lines []string
	note := func(name, text string) {
		for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
			var value any
			simtest.Check(t, decoder.Decode(&value))
			lines = append(lines, shapeOf(name+": ", value)...)
		}
	}
	run := func(exit int, command string, args ...string) string {
		t.Helper()
		out := n.Expect(exit, "{", append([]string{command, "--json"}, args...)...)
		note(command, out)
		return out
	}

	n.Serve()
	n.Printk(simtest.Xid(0, 13), simtest.Xid(3, 48), simtest.Xid(9, 79), "nvidia-nvswitch0: SXid (PCI:0000:c5:00.0): 11012, Non-fatal, Link 3 corrected")
	simtest.Eventually(t, "the Xids are in", func() bool { return strings.Contains(n.Run("status").Stdout, "Xid 48") })
	n.Write("log.txt", simtest.Xid(3, 48)+"\n")
	n.Write("a.json", run(1, "selftest", "--only", "kldiv,sm,tensor,model,pcie,memory", "--seed", "1"))
	run(2, "selftest", "--level", "none")
	run(2, "status", "--gpu", "9")
	// A burn reports the rates of the phases that it has reached, which on a loaded machine takes longer.
	for seconds := 1; seconds < 100; seconds *= 2 {
		if burn := run(0, "burn", "--gpu", "0", "--duration", fmt.Sprint(seconds, "s")); strings.Contains(burn, "tiled_product_flops") {
			break
		}
	}
	run(0, "bench", "--gpu", "0", "--only", "kldiv")
	run(1, "list")
	run(1, "topo")
	run(0, "query", "--gpu", "0")
	status := run(1, "status")
	// A fault that began at two times is a repeat offender.
	n.Write("statuses.json", status+strings.ReplaceAll(status, `"first_seen": "2`, `"first_seen": "1`))
	run(1, "compare", "a.json", "absent.json", root(t)+"/test/compare/testdata/report.json")
	run(1, "compare", "statuses.json")
	run(1, "explain", "log.txt")
	run(0, "explain", "79")
	run(1, "top")
	run(0, "select")
	run(0, "ack", "--gpu", "1", "--note", "seen")
	run(0, "events")
	run(1, "report", "--output", n.Dir)

	socket := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", n.Path("gpud.sock"))
	}}}
	defer socket.CloseIdleConnections()
	for _, route := range []string{"/healthz", "/v1/gpus", "/v1/gpus/0", "/v1/samples", "/v1/health", "/v1/selection", "/v1/events", "/none"} {
		response, err := socket.Get("http://gpud" + route)
		simtest.Check(t, err)
		body, err := io.ReadAll(response.Body)
		simtest.Check(t, err)
		simtest.Check(t, response.Body.Close())
		note(fmt.Sprint("GET ", route, " ", response.StatusCode), string(body))
	}
	run(0, "pause", "--for", "1h")
	run(0, "resume")
	simtest.Released(t, "testdata/json.txt", lines)
}
