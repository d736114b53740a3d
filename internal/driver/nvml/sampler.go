package nvml

import (
	"fmt"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// Sampler reads the live values of a card or a MIG instance again and again.
type Sampler struct {
	card    *Card
	id      api.Identity
	getters map[string]*getter
	sample  api.Sample

	links        []int // the NVLinks that exist; nil until they have been looked for
	processNames map[int]string
	shape        map[string]string
	joules       float64
	changed      bool
}

// NewSampler returns a sampler of the card that has the given identity.
func NewSampler(card *Card, id api.Identity) *Sampler {
	return &Sampler{card: card, id: id, getters: map[string]*getter{}, shape: map[string]string{}}
}

// Unsampled is the sample of a GPU that could not be read.
func Unsampled(id api.Identity, problem *api.Problem) api.Sample {
	sample := NewSampler(Absent(), id).Sample()
	sample.Problem = problem
	return sample
}

// Sample reads the live values. Its Problem is set if the card is unusable.
func (s *Sampler) Sample() api.Sample {
	return s.take(s.readMemory, s.readProcesses, s.readLoad, s.readPower, s.readClocks, s.readThrottling, s.readMemoryErrors, s.readRepairs, s.readLinks, s.watchShape)
}

// SampleFaults reads only the values that can raise a finding at one look, in a third of the time.
func (s *Sampler) SampleFaults() api.Sample {
	return s.take(s.readThrottling, s.readMemoryErrors, s.readRepairs, s.readLinks)
}

func (s *Sampler) take(readers ...func()) api.Sample {
	s.sample = api.Sample{
		Index: s.id.Index, UUID: s.id.UUID, ParentUUID: s.id.ParentUUID, Time: time.Now().UTC(), Unavailable: map[string]api.Absence{},
	}
	for _, read := range readers {
		read()
	}
	if err := s.card.Err(); err != nil {
		s.sample.Problem = Explain(err)
	}
	return s.sample
}

// Changed reports whether a sample has shown that the handle or the attributes
// are out of date: after a reset, a driver reload, or a change of mode or of MIG instances.
func (s *Sampler) Changed() bool {
	return s.changed
}

func (s *Sampler) watchShape() {
	c := s.card
	if c.parent != nil {
		return
	}
	uuid := paced(s, "uuid", c.uuid)
	s.changed = s.changed || isAny(uuid.err, nvml.ERROR_UNINITIALIZED, nvml.ERROR_DRIVER_NOT_LOADED, nvml.ERROR_LIB_RM_VERSION_MISMATCH, nvml.ERROR_INVALID_ARGUMENT)
	expectSame(s, "uuid", uuid)
	expectSame(s, "ecc", ofCard(s, "nvmlDeviceGetEccMode", pair(c.handle.GetEccMode)))
	expectSame(s, "compute mode", ofCard(s, "nvmlDeviceGetComputeMode", c.handle.GetComputeMode))
	mig := paced(s, "mig", c.migMode)
	expectSame(s, "mig", mig)
	if mig.value[0] == nvml.DEVICE_MIG_ENABLE {
		expectSame(s, "instances", paced(s, "instances", func() (uuids []api.UUID, _ error) {
			for _, instance := range c.Instances() {
				uuid, _ := instance.uuid()
				uuids = append(uuids, uuid)
			}
			return uuids, c.Err()
		}))
	}
	if energy := s.sample.EnergyJoules; energy.Valid {
		s.changed = s.changed || energy.Value < s.joules // it starts again from zero
		s.joules = energy.Value
	}
}

func expectSame[T any](s *Sampler, name string, a answer[T]) {
	if a.err != nil {
		return
	}
	now := fmt.Sprint(a.value)
	if before, known := s.shape[name]; known && before != now {
		s.changed = true
	}
	s.shape[name] = now
}

var errUnsupported error = Error(nvml.ERROR_NOT_SUPPORTED)

// pacedOnCard is paced for a question that has no answer for a MIG instance.
func pacedOnCard[T any](s *Sampler, name string, ask func() (T, error)) answer[T] {
	if s.card.parent != nil {
		return answer[T]{err: errUnsupported}
	}
	return paced(s, name, ask)
}

// ofCard is pacedOnCard for a single NVML function.
func ofCard[T any](s *Sampler, symbol string, f func() (T, nvml.Return)) answer[T] {
	return pacedOnCard(s, symbol, func() (T, error) { return get(s.card, symbol, f) })
}

// from makes the reading under key out of a value that came from an answer.
func from[A, T any](s *Sampler, key string, a answer[A], value T) api.Optional[T] {
	if a.err == nil && a.age > 0 {
		if s.sample.OlderBySeconds == nil {
			s.sample.OlderBySeconds = map[string]float64{}
		}
		s.sample.OlderBySeconds[key] = a.age.Seconds()
	}
	return reading[T](s.sample.Unavailable, key)(value, a.err)
}

// supportedIf marks an answer unsupported where the call worked but held no such value.
func (a answer[T]) supportedIf(held bool) answer[T] {
	if a.err == nil && !held {
		a.err = errUnsupported
	}
	return a
}
