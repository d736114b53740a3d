package client

import (
	"bytes"
	"encoding/json"
	"maps"
	"sync"

	"github.com/gpud/gpud/api"
)

// decodedGPUs saves decoding an answer that has come before, which costs about as much as asking.
type decodedGPUs struct {
	mutex  sync.Mutex
	byText map[string]api.GPU
}

func (d *decodedGPUs) decode(data []byte) (api.GPU, error) {
	const mostKept = 128
	text := data
	if bytes.HasPrefix(data, []byte(`{"age_seconds":`)) { // the one member that always differs
		_, text, _ = bytes.Cut(data, []byte(","))
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	gpu, known := d.byText[string(text)]
	if !known {
		if err := json.Unmarshal(data, &gpu); err != nil {
			return api.GPU{}, unreadable(err)
		}
		if d.byText == nil || len(d.byText) == mostKept {
			d.byText = map[string]api.GPU{}
		}
		d.byText[string(text)] = gpu
	}
	// The caller may change what it gets.
	gpu.Unavailable = maps.Clone(gpu.Unavailable)
	gpu.MIGInstance = clone(gpu.MIGInstance)
	gpu.Problem = clone(gpu.Problem)
	return gpu, nil
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
