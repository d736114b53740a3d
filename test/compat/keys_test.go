package compat

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/status/flight"
	"github.com/gpud/gpud/internal/status/history"
	"github.com/gpud/gpud/internal/status/why"
	"github.com/gpud/gpud/internal/workload/bench"
)

// TestJSON and the fixtures show only the keys that one node had a value for. This lists all that
// internal types print or store. Those of package api are in go.txt.
func TestKeysOfInternalTypes(t *testing.T) {
	var lines []string
	for name, value := range map[string]any{
		"bench": bench.Report{}, "compare": compare.Result{}, "report": report.Data{}, "topo": status.Topology{}, "why": why.Answer{},
		"history.db": history.State{}, "findings.json": history.Summary{}, "pending.json": history.Pending{},
		"recorder interval": flight.Interval{}, "recorder process": flight.Process{}, "lease": lease.Entry{},
	} {
		lines = append(lines, keysOf(name+": ", reflect.TypeOf(value))...)
	}
	simtest.Released(t, "testdata/keys.txt", lines)
}

func keysOf(path string, typ reflect.Type) (lines []string) {
	switch kind := typ.Kind(); {
	case kind == reflect.Pointer:
		return keysOf(path, typ.Elem())
	case kind == reflect.Slice, kind == reflect.Array:
		return keysOf(path+"[]", typ.Elem())
	case kind == reflect.Map:
		return keysOf(path+".*", typ.Elem())
	case kind == reflect.String, kind == reflect.Bool:
		return []string{path + " " + kind.String()}
	case kind != reflect.Struct:
		return []string{path + " number"}
	case strings.HasPrefix(typ.Name(), "Optional["):
		value, _ := typ.FieldByName("Value")
		return keysOf(path, value.Type)
	case typ.PkgPath() == module+"/api", typ.Implements(reflect.TypeFor[json.Marshaler]()):
		return []string{path + " " + typ.String()}
	}
	for field := range typ.Fields() {
		switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case key == "" && field.Anonymous:
			lines = append(lines, keysOf(path, field.Type)...)
		case key != "" && key != "-":
			lines = append(lines, keysOf(path+"."+key, field.Type)...)
		}
	}
	return lines
}
