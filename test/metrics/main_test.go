// Package metrics tests /metrics on the real daemon, over the simulated driver.
package metrics

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

// A scrape holds each family by its name.
type scrape map[string]*dto.MetricFamily

func scrapeOf(n *simtest.Node) scrape {
	n.T.Helper()
	text := n.Get("/metrics")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		n.T.Fatalf("%v:\n%s", err, text)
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

// awaitValues returns the first scrape in which a selector has these values.
func awaitValues(n *simtest.Node, selector, want string) (s scrape) {
	n.T.Helper()
	simtest.Eventually(n.T, selector+" is "+want, func() bool {
		time.Sleep(20 * time.Millisecond)
		s = scrapeOf(n)
		return s.values(selector) == want
	})
	return s
}

func expect(n *simtest.Node, s scrape, wants map[string]string) {
	n.T.Helper()
	for selector, want := range wants {
		simtest.Equal(n.T, selector, s.values(selector), want)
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
