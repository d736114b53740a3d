package nvml

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/gpud/gpud/api"
)

// A Reading is one field of [api.Sample]: how it is read, and under which names it is shown.
type Reading struct {
	// Key is the field's JSON key.
	Key  string
	Unit Unit
	// Help says what it is, in one sentence. Readings that share a metric share this too.
	Help string
	// Metric names its Prometheus series, a counter if it ends in "_total". Kind is the value
	// of the label "kind", where several readings share one. DCGM is dcgm-exporter's name.
	Metric, Kind, DCGM string
	// Query lists its fields in "gpud query", with commas between fields, and spaces before a field's aliases.
	Query string
	// Own is set if nvidia-smi has no such field, and Bare if nvidia-smi writes its N/A without brackets.
	Own, Bare bool
	// Watch names what health's rules watch with it. Status says "not watched" of a GPU that has no reading with that name.
	Watch string
	// MayLack is set if most cards have no such reading by design. Status then speaks of it only if it fails.
	MayLack bool
	// Brief puts it in a [Sampler.SampleBrief]. Set it only for what can keep a job or a test off a GPU: each call delays every start.
	Brief bool
	// PerInstance is set if a MIG instance has a value of its own.
	PerInstance bool

	get anyGetter
	// number stands in for a value that is not a number or a boolean.
	number func(*api.Sample) float64
	// field is its index in api.Sample.
	field int
}

// Unit says what a reading's value is, and so how the metrics and "gpud query" write it.
type Unit int

// The units.
const (
	Count Unit = iota // of things or events
	Code              // one of the driver's own numbers
	Bytes
	Percent
	Activity // a percentage that dcgm-exporter gives as a ratio
	BytesPerSecond
	Celsius
	Watts
	Joules
	Megahertz
	Seconds
	PState
	Enabled // a boolean for a mode
	YesNo   // any other boolean
	// Custom is for a list or a word. Metrics and query write it with code of their own.
	Custom
)

// Readings returns the table. It is built at its first use, so that other commands do not pay for it.
func Readings() []Reading {
	built.Do(func() {
		built.readings = withFields(table())
		built.subjects = subjectsOf(built.readings)
	})
	return built.readings
}

var built struct {
	sync.Once
	readings []Reading
	subjects []Subject
}

func withFields(readings []Reading) []Reading {
	fields := map[string]int{}
	for field := range reflect.TypeFor[api.Sample]().Fields() {
		fields[field.Tag.Get("json")] = field.Index[0]
	}
	for i := range readings {
		field, ok := fields[readings[i].Key]
		if !ok {
			panic("api.Sample has no field " + readings[i].Key)
		}
		readings[i].field = field
	}
	return readings
}

// A Subject is something that health's rules watch, with the keys of the readings that show it.
type Subject struct {
	Name    string
	Keys    []string
	MayLack bool
}

// Subjects groups the [Readings] by their Watch.
func Subjects() []Subject {
	Readings()
	return built.subjects
}

func subjectsOf(readings []Reading) (subjects []Subject) {
	for _, r := range readings {
		i := slices.IndexFunc(subjects, func(s Subject) bool { return s.Name == r.Watch })
		switch {
		case i >= 0:
			subjects[i].Keys = append(subjects[i].Keys, r.Key)
		case r.Watch != "":
			subjects = append(subjects, Subject{r.Watch, []string{r.Key}, r.MayLack})
		}
	}
	return subjects
}

// optionalIn returns the two halves of the reading's [api.Optional].
func (r *Reading) optionalIn(s *api.Sample) (value, valid reflect.Value) {
	optional := reflect.ValueOf(s).Elem().Field(r.field)
	return optional.Field(0), optional.Field(1)
}

// set converts to the field's type, so that a getter may return whichever integer NVML gives.
func (r *Reading) set(s *api.Sample, to any) {
	value, valid := r.optionalIn(s)
	value.Set(reflect.ValueOf(to).Convert(value.Type()))
	valid.SetBool(true)
}

// Value returns the sample's value, in its field's type. That is zero if it is unavailable.
func (r *Reading) Value(s *api.Sample) any {
	value, _ := r.optionalIn(s)
	return value.Interface()
}

// Number returns the sample's value in its own unit, with 1 for true. It is not valid for a list that no number stands for.
func (r *Reading) Number(s *api.Sample) api.Optional[float64] {
	value, valid := r.optionalIn(s)
	switch {
	case !valid.Bool():
		return api.Optional[float64]{}
	case r.number != nil:
		return api.Some(r.number(s))
	case value.Kind() == reflect.Bool:
		return api.Some(oneIf(value.Bool()))
	case value.CanConvert(reflect.TypeFor[float64]()):
		return api.Some(value.Convert(reflect.TypeFor[float64]()).Float())
	default:
		return api.Optional[float64]{}
	}
}

// IsCounter reports whether its metric only ever rises.
func (r *Reading) IsCounter() bool {
	return strings.HasSuffix(r.Metric, "_total")
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
