// Package metrics tests /metrics on the real daemon, over the simulated driver.
package metrics

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

type machine struct {
	*simtest.Node
	t      testing.TB
	daemon *exec.Cmd
	socket *http.Client
}

func newMachine(t testing.TB, scenario ...string) *machine {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	m := &machine{Node: simtest.NewNode(t, scenario...), t: t}
	m.Env = append(m.Env, "GPUD_POLL_INTERVAL=100ms")
	m.Boot("first")
	m.socket = &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", m.Path("gpud.sock"))
		},
	}}
	return m
}

func (m *machine) serve(args ...string) *machine {
	m.daemon = m.Serve(args...)
	return m
}

func (m *machine) stop() {
	simtest.Check(m.t, m.daemon.Process.Signal(syscall.SIGTERM))
	simtest.Check(m.t, m.daemon.Wait())
}

func (m *machine) ask(client *http.Client, method, url string) (status int, body string) {
	m.t.Helper()
	request, err := http.NewRequestWithContext(m.t.Context(), method, url, nil)
	simtest.Check(m.t, err)
	response, err := client.Do(request)
	simtest.Check(m.t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	simtest.Check(m.t, err)
	return response.StatusCode, string(data)
}

// A scrape holds each family by its name.
type scrape map[string]*dto.MetricFamily

func (m *machine) scrape() scrape {
	m.t.Helper()
	status, text := m.ask(m.socket, http.MethodGet, "http://gpud/metrics")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if status != http.StatusOK || err != nil {
		m.t.Fatalf("status %d, %v:\n%s", status, err, text)
	}
	return families
}

// values gives, in order, those of the series that a selector such as "name gpu=1 kind=x" matches.
func (s scrape) values(selector string) string {
	words, values := strings.Fields(selector), []string{}
	for _, series := range s[words[0]].GetMetric() {
		lacks := func(pair string) bool {
			return !slices.ContainsFunc(series.Label, func(l *dto.LabelPair) bool { return l.GetName()+"="+l.GetValue() == pair })
		}
		if !slices.ContainsFunc(words[1:], lacks) {
			values = append(values, fmt.Sprintf("%.15g", series.GetGauge().GetValue()+series.GetCounter().GetValue()))
		}
	}
	return strings.Join(values, " ")
}

// await returns the first scrape in which a selector has these values.
func (m *machine) await(selector, want string) (s scrape) {
	m.t.Helper()
	simtest.Eventually(m.t, selector+" is "+want, func() bool {
		time.Sleep(20 * time.Millisecond)
		s = m.scrape()
		return s.values(selector) == want
	})
	return s
}

func (m *machine) expect(s scrape, wants map[string]string) {
	m.t.Helper()
	for selector, want := range wants {
		simtest.Equal(m.t, selector, s.values(selector), want)
	}
}

func repositoryPath(t *testing.T, name string) string {
	root, err := simtest.Root()
	simtest.Check(t, err)
	return filepath.Join(root, name)
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	simtest.Check(t, err)
	return string(data)
}
