package nvml

import (
	"maps"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
)

// Sampler reads the live values of a card or a MIG instance again and again.
type Sampler struct {
	// IsSingle says that only one sample will be taken.
	IsSingle bool

	card *Card
	id   api.Identity
	// samples counts those that have been begun.
	samples      int
	calls        map[string]*callHistory
	processNames map[int]string
	// lastOccupied is the count of the last sample in which the card was not vacant.
	lastOccupied  int
	enforcedWatts float64

	// setup and joules are what the last sample showed, to notice a change by.
	setup   map[string]string
	joules  float64
	changed bool
}

// NewSampler returns a sampler of the card that has the given identity.
func NewSampler(card *Card, id api.Identity) *Sampler {
	return &Sampler{card: card, id: id, calls: map[string]*callHistory{}, setup: map[string]string{}}
}

// Unsampled is the sample of a GPU that could not be read.
func Unsampled(id api.Identity, problem *api.Problem) api.Sample {
	sample := NewSampler(Absent(), id).Sample()
	sample.Problem = problem
	return sample
}

// Sample takes all the [Readings]. Its Problem is set if the card is unusable.
func (s *Sampler) Sample() api.Sample {
	sample := s.take(func(*Reading) bool { return true })
	s.watchSetup(sample)
	return s.withProblem(sample)
}

// SampleBrief takes only the readings that say whether a GPU is free and sound, in a third of the time.
func (s *Sampler) SampleBrief() api.Sample {
	return s.withProblem(s.take(func(r *Reading) bool { return r.Brief }))
}

// SampleOnly takes the readings and the [Extras] with these keys. Each is read afresh, however slow it is.
func (s *Sampler) SampleOnly(keys []string) api.Sample {
	maps.DeleteFunc(s.calls, func(_ string, h *callHistory) bool { return !h.isUnsupported })
	sample := s.take(func(r *Reading) bool { return slices.Contains(keys, r.Key) })
	s.readExtras(keys, &sample)
	return s.withProblem(sample)
}

func (s *Sampler) take(isWanted func(*Reading) bool) api.Sample {
	s.samples++
	sample := api.Sample{
		Index: s.id.Index, UUID: s.id.UUID, ParentUUID: s.id.ParentUUID, Time: time.Now().UTC(), Unavailable: map[string]api.Absence{},
	}
	readings := Readings()
	for i := range readings {
		if isWanted(&readings[i]) {
			s.read(&readings[i], &sample)
		}
	}
	// An idle card is spared the call.
	if used := sample.MemoryUsedBytes.Value; used >= min(SmallestContext, max(1, (used+sample.MemoryFreeBytes.Value)/4)) {
		sample.HostSharesMemory = s.card.ChipToChip()
	}
	return sample
}

func (s *Sampler) read(reading *Reading, sample *api.Sample) {
	if s.card.parent != nil && !reading.PerInstance {
		sample.Unavailable[reading.Key] = api.Unsupported
		return
	}
	r := reading.get.run(s)
	if r.err != nil {
		sample.Unavailable[reading.Key] = absenceOf(r.err)
		return
	}
	reading.set(sample, r.value)
	if r.age > 0 {
		if sample.OlderBySeconds == nil {
			sample.OlderBySeconds = map[string]float64{}
		}
		sample.OlderBySeconds[reading.Key] = r.age.Seconds()
	}
}

func (s *Sampler) withProblem(sample api.Sample) api.Sample {
	if err := s.card.Err(); err != nil {
		sample.Problem = Explain(err)
	}
	return sample
}
