package daemon

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/sensor"
)

// A cache is the readings, with their attributes already in JSON. It never changes.
type cache struct {
	sensor.Readings
	list []byte
	gpus [][]byte
}

// next returns the cache of newer readings. It encodes the attributes only if they have changed.
func (c *cache) next(readings sensor.Readings) *cache {
	next := &cache{Readings: readings, list: c.list, gpus: c.gpus}
	if readings.Revision != c.Revision {
		next.list = encode(readings.List)
		next.gpus = nil
		for _, g := range readings.GPUs {
			next.gpus = append(next.gpus, encode(g))
		}
	}
	return next
}

// encode is for api's types, which always can be encoded.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return append(data, '\n')
}

func (c *cache) state() api.DaemonState {
	switch {
	case c.Problem == nil:
		return api.DaemonWatching
	case c.Problem.Code == api.ReasonPaused:
		return api.DaemonPaused
	case c.Problem.Code == api.ReasonStarting:
		return api.DaemonStarting
	default:
		return api.DaemonWaiting
	}
}

// ageOf returns the age in seconds of the oldest of the samples.
func ageOf(samples []api.Sample) float64 {
	now := time.Now()
	oldest := time.Duration(0)
	for i := range samples {
		oldest = max(oldest, now.Sub(samples[i].Time))
	}
	return float64(oldest.Microseconds()) / 1e6
}

// appendWithAge appends an encoded object, with age_seconds as its first member.
func appendWithAge(buffer, object []byte, age float64) []byte {
	buffer = strconv.AppendFloat(append(buffer, `{"age_seconds":`...), age, 'f', 6, 64)
	return append(append(buffer, ','), object[1:]...)
}

func (c *cache) agedSamples() []api.Sample {
	samples := slices.Clone(c.Samples)
	for i := range samples {
		samples[i].AgeSeconds = ageOf(samples[i : i+1])
		samples[i].Time = samples[i].Time.UTC()
	}
	return samples
}
