package flight

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/simtest"
)

// randomize gives every reading a value. It then draws those that vary from all of their range, and raises such counters.
func randomize(s *api.Sample, rng *rand.Rand, varies func(*nvml.Reading) bool) {
	sample := reflect.ValueOf(s).Elem()
	fields := map[string]reflect.Value{}
	for f, value := range sample.Fields() {
		fields[f.Tag.Get("json")] = value
	}
	for _, r := range nvml.Readings() {
		value, valid := fields[r.Key].Field(0), fields[r.Key].Field(1)
		if r.Key == "processes" || valid.Bool() && !varies(&r) {
			continue
		}
		valid.SetBool(true)
		top := map[nvml.Unit]float64{nvml.Bytes: 80 << 30, nvml.Watts: 700, nvml.Joules: 1400, nvml.Megahertz: 2000, nvml.PState: 16}[r.Unit]
		if strings.HasSuffix(r.Key, "_per_second") {
			top = 450e9
		}
		draw(value, rng, max(top, 100), r.IsCounter())
	}
}

func draw(v reflect.Value, rng *rand.Rand, top float64, isCounter bool) {
	number := rng.Float64() * top
	switch {
	case v.Kind() == reflect.Bool:
		v.SetBool(number < top/2)
	case v.Type() == reflect.TypeFor[[]string]():
		v.Set(reflect.ValueOf([]string{nvml.ClockReasons[rng.IntN(len(nvml.ClockReasons))].Name}))
	case v.Kind() == reflect.Slice:
		const kinds = 6
		list := reflect.MakeSlice(v.Type(), kinds, kinds)
		reflect.Copy(list, v)
		for i := range kinds {
			for f, field := range list.Index(i).Fields() {
				if f.Name == "Kind" {
					field.SetString(fmt.Sprint("kind_", i))
				} else if field.Kind() != reflect.Slice {
					draw(field, rng, top, isCounter)
				}
			}
		}
		v.Set(list)
	case v.CanConvert(reflect.TypeFor[float64]()):
		if isCounter {
			number += v.Convert(reflect.TypeFor[float64]()).Float()
		}
		v.Set(reflect.ValueOf(number).Convert(v.Type()))
	}
}

// BenchmarkHour records an hour of 8 GPUs, and reports what a week of such hours would take with no budget.
// The time is the daemon's for that hour, with the coarsening and the drawing of the samples.
func BenchmarkHour(b *testing.B) {
	isLive := func(r *nvml.Reading) bool {
		isSetting := strings.Contains(r.Key, "limit") || strings.Contains(r.Key, "application") || strings.Contains(r.Key, "reserved")
		isMeasured := r.Unit != nvml.Count && r.Unit != nvml.Code && r.Unit != nvml.Custom && r.Unit != nvml.Enabled && r.Unit != nvml.YesNo
		return isMeasured && !isSetting && (!r.IsCounter() || r.Key == "energy_joules" || r.Key == "power_cap_seconds")
	}
	for _, load := range []struct {
		name   string
		varies func(*nvml.Reading) bool
		// jobPolls is how many samples a job lasts.
		jobPolls int
	}{
		{"idle", func(r *nvml.Reading) bool { return r.Key == "power_watts" || r.Key == "energy_joules" }, 0},
		{"busy", isLive, 300},
		{"worst", func(*nvml.Reading) bool { return true }, 1},
	} {
		b.Run(load.name, func(b *testing.B) {
			for b.Loop() {
				n := newNode(b, 8)
				rng := rand.New(rand.NewPCG(1, 1))
				polls := 0
				n.run(int(time.Hour/Step), func() {
					for i := range n.gpus {
						randomize(&n.gpus[i].Sample, rng, load.varies)
						if load.jobPolls > 0 && polls%load.jobPolls == 0 {
							n.gpus[i].Sample.Processes.Value = []api.Process{{
								PID: rng.IntN(4e6), Name: "python", Kind: "compute", MemoryBytes: api.Some(rng.Uint64N(80<<10) << 20),
								Owner: api.Owner{User: "alice", SlurmJob: fmt.Sprint(4411 + polls)}, Started: n.now,
							}}
						}
					}
					polls++
				})
				for _, f := range n.files(fine) {
					simtest.Check(b, n.coarsen(f))
				}
				megabytes := func(k kind) (total float64) {
					for _, f := range n.files(k) {
						total += float64(sizeOf(f)) / 1e6
					}
					return total
				}
				b.ReportMetric(26*megabytes(fine), "MB/day-at-10s")
				b.ReportMetric(144*megabytes(coarse), "MB/rest-of-week")
				b.ReportMetric(170*megabytes(owners), "MB/week-of-owners")
			}
		})
	}
}
