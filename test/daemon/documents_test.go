package daemon

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// A schema is as much of JSON Schema as api/openapi.json uses.
type schema struct {
	Ref                  string `json:"$ref"`
	Type                 any
	Required             []string
	Properties           map[string]*schema
	Items                *schema
	AdditionalProperties *schema
}

type content struct {
	Content map[string]struct{ Schema *schema }
}

type operation struct {
	RequestBody content
	Responses   map[string]content
}

type openAPI struct {
	Paths      map[string]struct{ Get, Post *operation }
	Components struct {
		Schemas   map[string]*schema
		Responses map[string]content
	}
}

// hold is stricter than JSON Schema: a key that is not described is an error.
func (o *openAPI) hold(t *testing.T, where string, s *schema, value any) {
	if s == nil {
		t.Errorf("%s is not described", where)
		return
	}
	if name, ok := strings.CutPrefix(s.Ref, "#/components/schemas/"); ok {
		o.hold(t, where, o.Components.Schemas[name], value)
		return
	}
	kinds := []string{"null"}
	switch v := value.(type) {
	case bool:
		kinds = []string{"boolean"}
	case string:
		kinds = []string{"string"}
	case float64:
		kinds = []string{"number"}
		if v == math.Trunc(v) {
			kinds = append(kinds, "integer")
		}
	case []any:
		kinds = []string{"array"}
		for _, item := range v {
			o.hold(t, where+"[]", s.Items, item)
		}
	case map[string]any:
		kinds = []string{"object"}
		for _, key := range s.Required {
			if _, ok := v[key]; !ok {
				t.Errorf("%s lacks %s", where, key)
			}
		}
		for key, member := range v {
			described, ok := s.Properties[key]
			if !ok {
				described = s.AdditionalProperties
			}
			o.hold(t, where+"."+key, described, member)
		}
	}
	if !slices.ContainsFunc(kinds, func(kind string) bool { return strings.Contains(fmt.Sprint(s.Type), kind) }) {
		t.Errorf("%s is %s, not %v", where, kinds[0], s.Type)
	}
}

func TestResponsesAreAsOpenAPIDescribes(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpu 1 mig=0 processes=7:1M,8", "gpu 2 nvlinks=1,0 fabric_state=3 faulty_sms=1", "call nvmlDevice* gpu=3 return=15")
	var o openAPI
	simtest.Check(t, json.Unmarshal([]byte(repositoryFile(t, "api/openapi.json")), &o))
	holdLines := func(where string, c content, mediaType, text string) {
		if strings.HasPrefix(mediaType, "text/plain;") {
			o.hold(t, where, c.Content["text/plain"].Schema, text)
			return
		}
		for line := range strings.Lines(text) {
			var value any
			simtest.Check(t, json.Unmarshal([]byte(line), &value))
			o.hold(t, where, c.Content[mediaType].Schema, value)
		}
	}
	succeeded := map[string]bool{}
	for _, c := range [][2]string{
		{"/healthz"}, {"/metrics"}, {"/v1/gpus"}, {"/v1/gpus/{id}"}, {"/v1/samples"}, {"/v1/selection"}, {"/v1/selftest", `{"only":["reduce","sm"],"seed":1}`},
		{"/v1/reports", strings.Join(strings.Fields(n.Run("selftest", "--gpu", "0", "--only", "reduce", "--json").Stdout), " ")},
		{"/v1/selftest", `{"only":["reduce"],"gpus":["2"]}`}, {"/v1/health"}, {"/v1/ack", `{"all":true,"note":"seen"}`}, {"/v1/events"},
		{"/v1/pause", `{"duration_seconds":60}`}, {"/healthz"}, {"/v1/health"}, {"/v1/gpus"}, {"/v1/resume"},
	} {
		path, body := c[0], c[1]
		method, op := "GET", o.Paths[path].Get
		if op == nil {
			method, op = "POST", o.Paths[path].Post
		}
		holdLines(path+" request", op.RequestBody, "application/json", body)
		response, text := exchange(n, request(method, strings.Replace(path, "{id}", "0", 1), body))
		described, ok := op.Responses[fmt.Sprint(response.StatusCode)]
		if ok {
			succeeded[path] = true
		} else {
			described = o.Components.Responses["Error"]
		}
		holdLines(path, described, response.Header.Get("Content-Type"), text)
	}
	simtest.Equal(t, "routes that succeeded", len(succeeded), len(o.Paths))
}

func TestEveryFieldIsDocumentedAndPrints(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	manual := repositoryFile(t, "docs/metrics.md")
	var names []string
	for _, line := range strings.Split(strings.TrimSpace(n.Run("query", "--list-fields").Stdout), "\n")[1:] {
		columns := strings.Fields(line)
		names = append(names, columns[0])
		if !strings.Contains(manual, "`"+columns[0]+"`") {
			t.Errorf("docs/metrics.md lacks %s", columns[0])
		}
	}
	cells := strings.Split(n.Run("query", "--format", "csv,noheader,nounits", "--fields", strings.Join(names, ",")).Stdout, ", ")
	if len(cells) != len(names) || slices.Contains(cells, "") || strings.Contains(strings.Join(cells, ""), "%!") {
		t.Errorf("%d fields gave %q", len(names), cells)
	}
}
