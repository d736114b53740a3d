package query

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
)

// FuzzProcessFields: each name gives its own column, and no name that a user chose adds a column or a row.
func FuzzProcessFields(f *testing.F) {
	f.Add("PID,name,,used_memory,user,pod,gpu_uuid", "a, 1\nb")
	f.Add("memory.free", "")
	f.Fuzz(func(t *testing.T, fields, chosen string) {
		names := strings.Split(fields, ",")
		q, err := ParseProcesses(names)
		if err != nil {
			if len(err.Error()) > 1500 || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the message is %q", err)
			}
			return
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
		process := api.Process{Name: chosen, Owner: api.Owner{User: chosen, SlurmJob: chosen, Container: chosen, Pod: chosen, Namespace: chosen}}
		row := q.CSV([]Row{{Process: process, Sample: api.Sample{Processes: api.Some([]api.Process{process})}}}, Format{}.WithoutHeader())
		isWhole := strings.Count(row, ",") == len(names)-1 && strings.Count(row, "\n") == 1 && !strings.Contains(row, "\x1b")
		if !isWhole || !slices.EqualFunc(q, names, Field.answersTo) {
			t.Errorf("%q gave %q", fields, row)
		}
	})
}
