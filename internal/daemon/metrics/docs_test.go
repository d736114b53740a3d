package metrics

import (
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/suite"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/metrics.md")

// cardWithEverything has a value for every series.
func cardWithEverything() card {
	now := time.Unix(1, 0)
	c := card{getsXids: true, tests: testTally{
		verdict: dated[api.Verdict]{api.Healthy, now},
		checks:  map[string]dated[api.Status]{"memory": {api.Pass, now}},
		speeds:  map[suite.Speed]dated[float64]{},
	}}
	for _, speed := range suite.Speeds {
		if speed.Metric != "" {
			c.tests.speeds[speed] = dated[float64]{1, now}
		}
	}
	for _, part := range []any{&c.attributes, &c.sample} {
		for _, field := range reflect.ValueOf(part).Elem().Fields() {
			if strings.HasPrefix(field.Type().Name(), "Optional[") {
				field.FieldByName("Valid").SetBool(true)
			}
		}
	}
	c.sample.NVLinks.Value = []api.NVLink{{}}
	counts := []api.ErrorCount{{Kind: "crc", Links: []api.LinkCount{{}}}}
	c.sample.PCIeErrors.Value = counts
	c.sample.NVLinkErrors.Value = counts
	c.sample.C2CErrors.Value = counts
	c.sample.NVLinkBitErrorRates.Value = []api.BitErrorRate{{Kind: "symbol"}}
	return c
}

func TestPageHoldsTheSeries(t *testing.T) {
	c := cardWithEverything()
	for heading, add := range map[string]func(*page){
		"### Self-tests": func(p *page) { p.addSelftests(c) },
		"### Attributes and live values": func(p *page) {
			p.addAttributes(c)
			p.addSample(c)
		},
		"## In place of dcgm-exporter": func(p *page) { p.addDCGM(c, "") },
	} {
		p := newPage()
		add(p)
		var rows []string
		for _, name := range p.names {
			family := p.families[name]
			var column []string
			for _, label := range family.series[0].labels {
				column = append(column, "`"+label[0]+"`")
			}
			if strings.HasPrefix(name, "DCGM") {
				column = []string{family.kind}
			}
			if name != "gpud_gpu_info" { // the page has it under health
				rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |", name, strings.Join(column, ", "), family.help))
			}
		}
		simtest.DocTable(t, "../../../docs/metrics.md", heading, rows, *update)
	}
}
