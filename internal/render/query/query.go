// Package query shows GPUs' values under nvidia-smi's field names, and in its format.
package query

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/xrash/smetrics"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
)

// Query is a choice of fields.
type Query []Field

// Parse looks up the fields of GPUs by their names or aliases.
func Parse(names []string) (Query, error) {
	const advice = "'gpud query --list-fields' shows them all."
	// Most queries are spared the time that the long list of extras takes to build.
	if q, err := lookUp(keptFields(), names, advice); err == nil {
		return q, nil
	}
	return lookUp(Fields(), names, advice)
}

// ParseProcesses is [Parse] for the fields of processes.
func ParseProcesses(names []string) (Query, error) {
	var all []string
	for _, f := range ProcessFields() {
		all = append(all, f.Names[0])
	}
	return lookUp(ProcessFields(), names, "Choose from "+strings.Join(all, ", ")+".")
}

func lookUp(all []Field, names []string, advice string) (q Query, _ error) {
	for _, name := range names {
		i := slices.IndexFunc(all, func(f Field) bool { return f.answersTo(name) })
		switch {
		case i >= 0:
			q = append(q, all[i])
		case name != "":
			return nil, errcode.Usagef("there is no field %.100q. Did you mean %s? %s", name, nearest(all, name), advice)
		}
	}
	if q == nil {
		return nil, errcode.Usagef("no field is named. Give some, with commas between. %s", advice)
	}
	return q, nil
}

func (f Field) answersTo(name string) bool {
	return slices.ContainsFunc(f.Names, func(own string) bool { return strings.EqualFold(own, name) })
}

// HasExtras reports whether any field is one that the daemon does not keep.
func (q Query) HasExtras() bool {
	return slices.ContainsFunc(q, func(f Field) bool { return f.isExtra })
}

func nearest(fields []Field, wrong string) (best string) {
	wrong = strings.ToLower(wrong[:min(len(wrong), 100)])
	least := 0
	for _, f := range fields {
		for _, name := range f.Names {
			// Leaving letters out is the commonest slip, so putting them back costs least.
			if distance := smetrics.WagnerFischer(wrong, name, 1, 4, 4); best == "" || distance < least {
				best, least = name, distance
			}
		}
	}
	return best
}

// IsLive reports whether any field needs a sample.
func (q Query) IsLive() bool {
	return slices.ContainsFunc(q, func(f Field) bool { return f.live })
}

// Keys lists the JSON keys of the values that the fields show.
func (q Query) Keys() []string {
	keys := make([]string, len(q))
	for i, f := range q {
		keys[i] = f.key
	}
	return keys
}

// Row is one GPU's values.
type Row struct {
	GPU    api.GPU
	Sample api.Sample
	// Process is set in a row of [ProcessRows].
	Process api.Process
	count   int
}

// Rows joins the chosen GPUs with their samples. A MIG instance has a row only if it was chosen without its card.
func Rows(all, chosen []api.GPU, samples []api.Sample) (rows []Row) {
	count := 0
	for _, g := range all {
		if g.ParentUUID == "" {
			count++
		}
	}
	for _, g := range chosen {
		if g.ParentUUID != "" && slices.ContainsFunc(chosen, func(card api.GPU) bool { return card.UUID == g.ParentUUID }) {
			continue
		}
		row := Row{GPU: g, count: count}
		if i := slices.IndexFunc(samples, func(s api.Sample) bool { return s.Index == g.Index && s.UUID == g.UUID }); i >= 0 {
			row.Sample = samples[i]
		} else if samples != nil {
			row.Sample = nvml.Unsampled(g.Identity, &api.Problem{Code: api.ReasonStarting, Message: "the GPUs changed during the query. Ask again."})
		}
		row.GPU.Problem = cmp.Or(g.Problem, row.Sample.Problem)
		rows = append(rows, row)
	}
	return rows
}

// Format is nvidia-smi's --format.
type Format struct {
	noHeader, noUnits bool
}

// ParseFormat reads the options of --format.
func ParseFormat(options []string) (f Format, err error) {
	for _, option := range options {
		switch strings.ToLower(option) {
		case "csv":
		case "noheader":
			f.noHeader = true
		case "nounits":
			f.noUnits = true
		default:
			return f, errcode.Usagef("there is no format %.100q. Give csv, with noheader or nounits if you like, or use --json.", option)
		}
	}
	return f, nil
}

// WithoutHeader is the format of a loop's later answers.
func (f Format) WithoutHeader() Format {
	f.noHeader = true
	return f
}

// CSV writes the rows as nvidia-smi does.
func (q Query) CSV(rows []Row, format Format) string {
	var text strings.Builder
	line := func(cell func(Field) string) {
		for i, f := range q {
			text.WriteString(either(i > 0, ", ", "") + cell(f))
		}
		text.WriteByte('\n')
	}
	if !format.noHeader {
		line(Field.heading)
	}
	for i := range rows {
		line(func(f Field) string { return f.cell(&rows[i], format) })
	}
	return text.String()
}

// heading is the field's name with its unit.
func (f Field) heading() string {
	return f.Names[0] + either(f.Unit != "", " ["+f.Unit+"]", "")
}

func (f Field) absence(r *Row) api.Absence {
	switch {
	case f.isHeld != nil && !f.isHeld(r):
		return api.Unsupported
	case !f.live:
		return r.GPU.Unavailable[f.key]
	case r.Sample.Problem != nil && f.key != "time" && f.key != "age_seconds":
		return api.Failed // a script would take its last values for present ones
	default:
		return r.Sample.Unavailable[f.key]
	}
}

func (f Field) cell(r *Row, style Format) string {
	switch absence := f.absence(r); {
	case absence == "":
		return format.Printable(f.text(r)) + either(f.Unit != "" && !style.noUnits, " "+f.Unit, "")
	case absence == api.Unsupported:
		return either(f.bare, "N/A", "[N/A]")
	case absence == api.Denied:
		return "[Insufficient Permissions]"
	case r.GPU.Problem != nil && r.GPU.Problem.Code == api.ReasonGPULost:
		return "[GPU is lost]"
	case r.GPU.Problem != nil && r.GPU.Problem.Code == api.ReasonResetRequired:
		return "[GPU requires reset]"
	default:
		return "[Unknown Error]"
	}
}

// Objects gives each row's fields under the keys, and in the units, that the socket uses.
func (q Query) Objects(rows []Row) ([]map[string]any, error) {
	var objects []map[string]any
	for i := range rows {
		r := &rows[i]
		values := map[string]json.RawMessage{}
		for _, part := range []any{r.Sample, r.Sample.Extras, r.GPU, map[string]int{"count": r.count}} {
			data, err := json.Marshal(part)
			if err == nil && string(data) != "null" {
				err = json.Unmarshal(data, &values)
			}
			if err != nil {
				return nil, err
			}
		}
		unavailable := map[string]api.Absence{}
		object := map[string]any{"index": r.GPU.Index, "uuid": r.GPU.UUID, "unavailable": unavailable}
		for _, f := range q {
			object[f.key] = values[f.key]
			if absence := f.absence(r); absence != "" {
				object[f.key] = nil
				unavailable[f.key] = absence
			}
		}
		if q.IsLive() {
			object["age_seconds"] = r.Sample.AgeSeconds
		}
		if r.GPU.Problem != nil {
			object["problem"] = r.GPU.Problem
		}
		objects = append(objects, object)
	}
	return objects, nil
}
