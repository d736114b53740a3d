package worker

import (
	"encoding/json"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestSamplesComeWholeThroughTheirChanges(t *testing.T) {
	job := api.Some([]api.Process{{PID: 7, Kind: "compute"}})
	first := api.Sample{UUID: "GPU-a", PowerWatts: api.Some(75.0), Processes: job, Unavailable: map[string]api.Absence{"fan_percent": api.Failed}}
	warmer := first
	warmer.TemperatureCelsius = api.Some(60)
	other := api.Sample{Index: 1, UUID: "GPU-b", PowerWatts: api.Some(75.0)}
	lost := api.Sample{
		UUID: "GPU-a", Processes: api.Some([]api.Process{}), Problem: &api.Problem{Code: api.ReasonGPULost},
		Unavailable: map[string]api.Absence{"power_watts": api.Failed},
	}
	instance := api.Sample{UUID: "MIG-a", ParentUUID: "GPU-a"}
	rounds := [][]api.Sample{{first}, {other}, {warmer}, {other}, {lost}, {first}, {first, instance}, {warmer, instance}}

	sent, received := lastSamples{}, lastSamples{}
	var lines []string
	var got [][]api.Sample
	for _, samples := range rounds {
		m := Message{Samples: samples}
		simtest.Check(t, sent.pack(&m))
		line, err := json.Marshal(m)
		simtest.Check(t, err)
		lines = append(lines, string(line))
		m = Message{}
		simtest.Check(t, json.Unmarshal(line, &m))
		simtest.Check(t, received.unpack(&m))
		got = append(got, m.Samples)
	}
	simtest.Equal(t, "a sample that has not changed", lines[3], `{"Changes":{"Card":1,"Fields":[{}]}}`)
	for i := range rounds {
		simtest.Equal(t, lines[i], asJSON(t, got[i]), asJSON(t, rounds[i]))
	}
	got[0][0].Processes.Value[0].User = "root"
	simtest.Equal(t, "the owner in the next sample", got[2][0].Processes.Value[0].User, "")
}

func asJSON(t *testing.T, samples []api.Sample) string {
	text, err := json.Marshal(samples)
	simtest.Check(t, err)
	return string(text)
}
