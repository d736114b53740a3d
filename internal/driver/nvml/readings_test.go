package nvml

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

var update = flag.Bool("update", false, "add new readings to api/openapi.json")

func TestEveryLiveValueHasOneRow(t *testing.T) {
	var fields, rows []string
	for field := range reflect.TypeFor[api.Sample]().Fields() {
		if strings.HasPrefix(field.Type.Name(), "Optional[") {
			fields = append(fields, field.Tag.Get("json"))
		}
	}
	for _, r := range Readings() {
		rows = append(rows, r.Key)
	}
	slices.Sort(fields)
	slices.Sort(rows)
	simtest.Equal(t, "the table's keys", strings.Join(rows, " "), strings.Join(fields, " "))
}

// The compiler cannot check this, and no one GPU gives every reading.
func TestEveryGetterFitsItsField(t *testing.T) {
	sampler := NewSampler(Absent(), api.Identity{})
	for _, r := range Readings() {
		got, want := reflect.TypeOf(r.get.run(sampler).value), reflect.TypeOf(r.Value(&api.Sample{}))
		isInteger := func(t reflect.Type) bool { return reflect.Zero(t).CanInt() || reflect.Zero(t).CanUint() }
		if got != want && (!isInteger(got) || !isInteger(want)) {
			t.Errorf("%s: the getter gives %v, and the field holds %v", r.Key, got, want)
		}
	}
}

func TestPageOfTheSocketHoldsTheReadings(t *testing.T) {
	const page, end = "../../../api/openapi.json", `          "older_by_seconds":`
	data, err := os.ReadFile(page)
	simtest.Check(t, err)
	before, after, _ := strings.Cut(string(data), end)
	_, sample, _ := strings.Cut(before, `"Sample": {`)
	types := map[reflect.Kind]string{reflect.Bool: "boolean", reflect.Int: "integer", reflect.Uint64: "integer", reflect.Float64: "number", reflect.String: "string"}
	for _, r := range Readings() {
		kind, isPlain := types[reflect.TypeOf(r.Value(&api.Sample{})).Kind()]
		switch {
		case strings.Contains(sample, `"`+r.Key+`":`):
		case *update && isPlain:
			before += fmt.Sprintf("          %q: {\"type\": [%q, \"null\"]},\n", r.Key, kind)
		default:
			t.Errorf("api/openapi.json lacks %s. Run 'make docs', or describe a list by hand.", r.Key)
		}
	}
	if *update {
		simtest.Check(t, os.WriteFile(page, []byte(before+end+after), 0o644))
	}
}
