//go:build integration

// Package prometheus tests the metrics, the alerts and the dashboard against Prometheus and promtool.
package prometheus

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

const deploy = "../../../deploy/"

func read(t *testing.T, name string) string {
	data, err := os.ReadFile(deploy + name)
	simtest.Check(t, err)
	return string(data)
}

func promtool(t *testing.T, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), simtest.Program(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func get(address string) (string, error) {
	response, err := (&http.Client{Timeout: time.Minute}).Get(address)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func matches(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestEveryAlertIsTestedFiringAndQuiet(t *testing.T) {
	for _, args := range [][]string{{"check", "config", deploy + "prometheus/prometheus.yml"}, {"test", "rules", deploy + "prometheus/alerts_test.yml"}} {
		if out, err := promtool(t, "", args...); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
	tests, alerts := read(t, "prometheus/alerts_test.yml"), matches(`- alert: (\w+)`, read(t, "prometheus/alerts.yml"))
	firing, quiet := matches(`alertname: (\w+)\s+eval_time: \w+\s+exp_alerts:\s+-`, tests), matches(`\{alertname: (\w+), eval_time: \w+\}`, tests)
	simtest.Equal(t, "alerts that are seen to fire", fmt.Sprint(slices.Sorted(slices.Values(firing))), fmt.Sprint(slices.Sorted(slices.Values(alerts))))
	for _, alert := range alerts {
		simtest.Equal(t, alert+" is seen to be quiet", slices.Contains(quiet, alert), true)
	}
}

// A server is a Prometheus with the shipped configuration, only quicker.
type server struct {
	t       *testing.T
	address string
}

func startPrometheus(t *testing.T, n *simtest.Node, target string) server {
	n.Write("prometheus.yml", strings.NewReplacer("15s", "500ms", "127.0.0.1:9835", target).Replace(read(t, "prometheus/prometheus.yml")))
	n.Write("alerts.yml", read(t, "prometheus/alerts.yml"))
	s := server{t, simtest.FreeAddress(t).String()}
	n.Start(simtest.Program(t, "prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address="+s.address)
	return s
}

// await waits until a query has data.
func (s server) await(query string) {
	s.t.Helper()
	simtest.Eventually(s.t, query, func() bool {
		var answer struct {
			Error string
			Data  struct{ Result []any }
		}
		body, err := get("http://" + s.address + "/api/v1/query?query=" + url.QueryEscape(query))
		if err == nil && json.Unmarshal([]byte(body), &answer) == nil && answer.Error != "" {
			s.t.Fatalf("%s: %s", query, answer.Error)
		}
		time.Sleep(20 * time.Millisecond)
		return len(answer.Data.Result) > 0
	})
}

func TestPrometheusWatchesANodeFallIll(t *testing.T) {
	scenario := []string{"gpus 4", "gpu * fan=30 nvlinks=1 fabric_state=3 retired_pages=0,0,0 remapped_rows=0,0,0,0", "gpu 3 mig=0,1",
		"gpu 1 arch=100 c2c nvlink_errors=symbol:0:1"}
	n, target := simtest.NewNode(t, scenario...), simtest.FreeAddress(t).String()
	n.Boot("first")
	n.PlugAdapter(simtest.Adapter{Name: "mlx5_0", PCI: "0000:a0:00.0"})
	n.PlugAdapter(simtest.Adapter{Name: "mlx5_1", PCI: "0000:a1:00.0"})
	n.Write(simtest.PortDir("mlx5_0")+"/counters/symbol_error", "1")
	n.SetAER("0000:a0:00.0", 1, 0, 0)
	n.SetDIMM(0, "A1", 1, 0)
	n.Serve("--metrics-address", target, "--dcgm-metrics", "--poll-interval", "100ms")
	prometheus := startPrometheus(t, n, target)
	n.Expect(0, "", "selftest", "--gpu", "0,1", "--only", "memory,pcie,tensor,peer,allreduce")
	n.Expect(0, "", "burn", "--gpu", "0", "--duration", "1s")
	prometheus.await(`count_over_time(gpud_node_verdict{verdict="healthy"}[1m]) > 3 and gpud_node_verdict == 1 unless on () ALERTS`)

	n.Printk(simtest.Xid(0, 31), simtest.Xid(7, 48), "NVRM: API mismatch: the client has the version 550.54.15, but",
		"NVRM: this kernel module has the version 570.86.10.  Please")
	n.SetScenario(append(scenario, "gpu 1 remapped_rows=0,1,1,0", "call nvmlDevice* gpu=2 return=15")...)
	n.SetPort("mlx5_0", false)
	n.SetDIMM(0, "A1", 900, 0)
	n.Printk("mlx5_core 0000:a1:00.0: poll_health:800:(pid 0): device's health compromised - reached miss count")
	for _, query := range []string{
		`ALERTS{alertname="GpudNetworkDegraded", component="mlx5_0/1"}`,
		`ALERTS{alertstate="firing", alertname="GpudXid", gpu="0", xid="31"}`,
		`ALERTS{alertstate="firing", alertname="GpudGPUUnhealthy", gpu="2", reason="gpu_lost"}`,
		`ALERTS{alertstate="firing", alertname="GpudNodeUnhealthy", code="xid_48"}`,
		`ALERTS{alertname="GpudGPUDegraded", gpu="1", reason="row_remap_pending"}`,
		`increase(gpud_gpu_xids_total{gpu="0"}[1m]) > 0`,
		`gpud_gpu_info{gpu="2"} unless on (uuid) gpud_gpu_temperature_celsius`,
		`DCGM_FI_DEV_GPU_TEMP{gpu="0", Hostname!="", hostname!=""}`,
	} {
		prometheus.await(query)
	}

	selectors := matches(`((?:gpud_\w+|\bup\b)(?:\{.*?\})?)`, strings.Join(matches(`expr: (.*)`, read(t, "prometheus/alerts.yml")), "\n"))
	for _, selector := range selectors {
		prometheus.await(selector)
	}
	queries := dashboardQueries(t, target)
	for _, query := range queries {
		prometheus.await(query)
	}
	if len(selectors) < 10 || len(queries) < 20 {
		t.Errorf("found only %d selectors in the alerts, and %d queries in the dashboard", len(selectors), len(queries))
	}

	text, err := get("http://" + target + "/metrics")
	simtest.Check(t, err)
	// dcgm-exporter's names break Prometheus's conventions, and must.
	own := regexp.MustCompile(`(?m)^(# \w+ )?DCGM_.*\n`).ReplaceAllString(text, "")
	if out, err := promtool(t, own, "check", "metrics"); err != nil || !strings.Contains(own, "gpud_gpu_info") {
		t.Errorf("promtool check metrics: %v\n%s", err, out)
	}
}

// dashboardQueries fills in the variables as Grafana would.
func dashboardQueries(t *testing.T, instance string) (queries []string) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	simtest.Check(t, json.Unmarshal([]byte(read(t, "grafana/gpud.json")), &dashboard))
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`label_values\((\w+), (\w+)\)`).ReplaceAllString(variable.Query, `${1}{${2}!=""}`))
		}
	}
	variables := strings.NewReplacer("$instance", instance, "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		simtest.Equal(t, panel.Title+" has queries", len(panel.Targets) > 0, panel.Type != "row")
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}
