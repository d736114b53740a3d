package compare

import (
	"fmt"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// A figure is one thing that was held to a baseline, or could not be.
type figure struct {
	// id is kept in findings, and must not change.
	id, name string
	status   api.Status
	// detail gives both values if the figure falls short, or says why it was skipped.
	detail string
	behind float64
}

func met(id, name string) figure {
	return figure{id: id, name: name, status: api.Pass}
}

func skipped(id, name, why string) figure {
	return figure{id: id, name: name, status: api.Skip, detail: why}
}

// atLeast takes a function, so that nothing is written for the many figures that pass.
func atLeast(id, name string, value, wanted float64, describe func() string) figure {
	if value >= wanted {
		return met(id, name)
	}
	return figure{id, name, api.Warn, describe(), 1 - value/wanted}
}

func checkOf(figures []figure) api.Check {
	var short []string
	var parts []api.Part
	compared := 0
	for _, f := range figures {
		parts = append(parts, api.Part{Name: f.id, Status: f.status, Detail: f.detail})
		if f.status == api.Warn {
			short = append(short, f.detail)
		}
		if f.status != api.Skip {
			compared++
		}
	}
	c := suite.Passed("up to the baseline in %s", format.Count(compared, "figure"))
	if compared == 0 {
		c = suite.Skipped("nothing could be compared with the baseline")
	} else if len(short) > 0 {
		c.Detail = ""
		suite.Flag(&c, api.ReasonBelowBaseline, strings.Join(short, "; "))
	}
	c.Name = suite.BaselineCheck
	c.Parts = parts
	return c
}

// gapsIn says what was skipped, once for each cause.
func gapsIn(figures []figure) (gaps []string) {
	var causes []string
	names := map[string][]string{}
	for _, f := range figures {
		if f.status != api.Skip {
			continue
		}
		if names[f.detail] == nil {
			causes = append(causes, f.detail)
		}
		names[f.detail] = append(names[f.detail], f.name)
	}
	for _, why := range causes {
		gaps = append(gaps, fmt.Sprintf("%s against the baseline, since %s", strings.Join(names[why], ", "), why))
	}
	return gaps
}
