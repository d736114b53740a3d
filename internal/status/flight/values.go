package flight

import (
	"math"
	"reflect"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// addSample goes by the table of readings, so a new row there is recorded too.
func (t *tally) addSample(s *api.Sample) {
	t.samples++
	t.addThrottling(s.Throttling.Value)
	readings := nvml.Readings()
	for i := range readings {
		r := &readings[i]
		if number := r.Number(s); number.Valid {
			t.addValue(r, r.Key, number.Value)
		}
		if r.Unit == nvml.Custom {
			t.addList(r, r.Value(s))
		}
	}
}

// addList counts the active NVLinks. Of any other list it takes each item that has a Kind, and a Count or a Rate.
func (t *tally) addList(r *nvml.Reading, value any) {
	if links, _ := value.([]api.NVLink); len(links) > 0 {
		t.addValue(r, r.Key+".active", float64(len(nvml.ActiveLinks(links))))
		return
	}
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice || list.Type().Elem().Kind() != reflect.Struct {
		return
	}
	for i := range list.Len() {
		item := list.Index(i)
		switch kind, count, rate := item.FieldByName("Kind"), item.FieldByName("Count"), item.FieldByName("Rate"); {
		case !kind.IsValid():
		case count.CanUint():
			t.addValue(r, r.Key+"."+kind.String(), float64(count.Uint()))
		case rate.CanFloat():
			t.addValue(r, r.Key+"."+kind.String(), rounded(rate.Float(), digits))
		}
	}
}

func (t *tally) addValue(r *nvml.Reading, key string, value float64) {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0): // JSON has neither
		return
	case r.IsCounter() && r.Unit == nvml.Joules:
		t.addCount(key, math.Round(value), 0)
		return
	case r.IsCounter():
		t.addCount(key, math.Round(value*1000)/1000, 0)
		return
	case r.Unit == nvml.Count, r.Unit == nvml.Code, r.Unit == nvml.Custom, r.Unit == nvml.Megahertz:
	case r.Unit == nvml.Percent, r.Unit == nvml.Activity:
		value = math.Round(value*10) / 10
	default:
		value = rounded(value, digits)
	}
	t.addGauge(key, value, value, value, 1)
}
