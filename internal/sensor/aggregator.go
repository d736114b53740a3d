package sensor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
)

// An aggregator joins what the sensor children report into readings of the node. It is safe for concurrent use.
type aggregator struct {
	// publish, if set, gets each new set of readings.
	publish func(Readings)

	mutex   sync.Mutex
	slots   []slot // by NVML index
	counted bool
	problem *api.Problem

	// withCUDA is set if the readings are to have the attributes that only CUDA knows.
	withCUDA    bool
	cudaPending bool
	devices     []nvml.CUDADevice
	cudaFailure *worker.Failure

	// list is built from the slots again when listStale is set.
	list      api.List
	listStale bool
	revision  int
}

// A slot holds a card, followed by its MIG instances.
type slot struct {
	gpus         []api.GPU
	samples      []api.Sample
	problem      *api.Problem
	noXidEvents  bool
	xidWaitFails bool
	// pending is set until the card has been read, has failed or has stalled. Nothing is published meanwhile.
	pending bool
	// isolated is set if the card has a child of its own.
	isolated bool
}

func (s slot) isPending() bool {
	return s.pending
}

// update makes a change, and publishes the result unless parts of it are pending.
func (a *aggregator) update(change func()) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	change()
	a.publishIfReady()
}

func (a *aggregator) publishIfReady() {
	isReady := a.counted && !a.cudaPending && !slices.ContainsFunc(a.slots, slot.isPending)
	if a.publish != nil && (isReady || a.problem != nil) {
		a.publish(a.readings())
	}
}

// restart prepares for the cards to be counted again. Until they have been read, the last readings stand.
func (a *aggregator) restart() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.counted = false
	a.cudaPending = a.withCUDA
	for i := range a.slots {
		a.slots[i].isolated = false
	}
}

// setCount reports false if the children disagree on how many cards there are.
func (a *aggregator) setCount(cards int) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.counted {
		return cards == len(a.slots)
	}
	if cards != len(a.slots) {
		a.slots = make([]slot, cards) // the indices may now stand for other cards
	}
	for i := range a.slots {
		a.slots[i].pending = true
	}
	a.counted = true
	a.problem = nil
	a.listStale = true
	return true
}

// indices lists the cards whose slots match.
func (a *aggregator) indices(matches func(slot) bool) (indices []int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for index, s := range a.slots {
		if matches(s) {
			indices = append(indices, index)
		}
	}
	return indices
}

func (a *aggregator) slot(index int) slot {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.slots[index]
}

func (a *aggregator) isolate(index int) {
	a.update(func() { a.slots[index].isolated = true })
}

func (a *aggregator) setNoXidEvents(index int) {
	a.update(func() { a.slots[index].noXidEvents = true })
}

func (a *aggregator) setXidWait(wait worker.XidWait) {
	a.update(func() {
		for _, index := range wait.Cards {
			a.slots[index].xidWaitFails = wait.Fails
		}
	})
}

// setIdentity names a card that may hang before its attributes come.
func (a *aggregator) setIdentity(g api.GPU) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if s := &a.slots[g.Index]; s.gpus == nil {
		s.gpus = []api.GPU{g}
		a.listStale = true
	}
}

// setAttributes takes a card and its MIG instances. The card stays pending if samples follow.
func (a *aggregator) setAttributes(gpus []api.GPU, samplesFollow bool) {
	a.update(func() {
		card := gpus[0]
		s := &a.slots[card.Index]
		// A card that has failed keeps the attributes that it last gave.
		if card.Problem == nil || s.gpus == nil || s.samples == nil && card.UUID == s.gpus[0].UUID {
			if !slices.EqualFunc(s.gpus, gpus, func(x, y api.GPU) bool { return x.UUID == y.UUID }) {
				s.samples = nil
			}
			s.gpus = gpus
			s.noXidEvents = false
			s.xidWaitFails = false
			a.listStale = true
		}
		if card.Problem != nil || !samplesFollow {
			a.finish(s, card.Problem)
		}
	})
}

// setSamples publishes nothing if more samples are about to come, since publishing for each card would cost the square of their number.
func (a *aggregator) setSamples(samples []api.Sample, more bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	s := &a.slots[samples[0].Index]
	if samples[0].Problem == nil && len(samples) == len(s.gpus) {
		s.samples = samples
	}
	a.finish(s, samples[0].Problem)
	if !more || a.listStale {
		a.publishIfReady()
	}
}

// setStalled stops a slow card from holding up the others. If it has been read before, the age of its sample tells.
func (a *aggregator) setStalled(index int, step string) {
	a.update(func() {
		s := &a.slots[index]
		s.pending = false
		if s.samples == nil && s.problem == nil {
			s.problem = &api.Problem{Code: api.ReasonTimeout, Message: "the GPU has yet to answer " + step + ". If it does not soon, see 'dmesg'."}
			a.listStale = true
		}
	})
}

func (a *aggregator) failCard(index int, problem *api.Problem) {
	a.update(func() { a.finish(&a.slots[index], problem) })
}

func (a *aggregator) finish(s *slot, problem *api.Problem) {
	if s.problem != problem {
		a.listStale = true
	}
	s.problem = problem
	s.pending = false
}

func (a *aggregator) failNode(problem *api.Problem) {
	a.update(func() {
		a.problem = problem
		a.listStale = true
	})
}

// setCUDA keeps the devices that CUDA last listed if it now fails.
func (a *aggregator) setCUDA(devices []nvml.CUDADevice, failure *worker.Failure) {
	a.update(func() {
		if failure == nil || a.devices == nil {
			a.devices = devices
			a.cudaFailure = failure
		}
		a.cudaPending = false
		a.listStale = true
	})
}

func (a *aggregator) stopWaitingForCUDA() {
	a.update(func() {
		if a.cudaPending && a.devices == nil {
			a.cudaFailure = &worker.Failure{Problem: &api.Problem{Code: api.ReasonStarting, Message: "CUDA has yet to start. Ask again in a moment."}}
		}
		a.cudaPending = false
		a.listStale = true
	})
}

// readings needs the mutex, unless every child has ended.
func (a *aggregator) readings() Readings {
	v := Readings{Problem: a.problem}
	if a.cudaFailure != nil {
		v.CUDAProblem = a.cudaFailure.Problem
	}
	var list api.List
	var denied *api.Problem
	for index, s := range a.slots {
		if s.xidWaitFails {
			v.XidWaitFails = append(v.XidWaitFails, index)
		}
		if s.noXidEvents || s.xidWaitFails {
			v.NoXidEvents = append(v.NoXidEvents, index)
		}
		if s.gpus == nil {
			s.gpus = []api.GPU{nvml.Unreadable(index, nil)}
		}
		if s.belongsToOthers() {
			list.Notes = append(list.Notes, fmt.Sprintf("gpu %d is closed to this process, and is left out.", index))
			denied = s.problem
			continue
		}
		for i, g := range s.gpus {
			if i == 0 { // the slot has a card's latest problem, but an instance's is its own
				g.Problem = nil
			}
			g.Problem = cmp.Or(s.problem, a.problem, g.Problem)
			v.Samples = append(v.Samples, s.sampleOf(i, g.Problem))
			if a.listStale {
				g.Unavailable = maps.Clone(g.Unavailable)
				list.GPUs = append(list.GPUs, g)
			}
		}
	}
	if a.listStale {
		if a.withCUDA {
			addCUDA(&list, a.devices, a.cudaFailure)
		}
		a.list = list
		a.listStale = false
		a.revision++
	}
	v.List = a.list
	v.Revision = a.revision
	if v.GPUs == nil && v.Problem == nil {
		v.Problem = denied
	}
	return v
}

// belongsToOthers is true of a card outside this job or container, which NVML still counts.
func (s slot) belongsToOthers() bool {
	return s.problem != nil && s.problem.Code == api.ReasonDenied && s.gpus[0].UUID == ""
}

func (s slot) sampleOf(i int, problem *api.Problem) api.Sample {
	if s.samples == nil {
		return nvml.Unsampled(s.gpus[i].Identity, problem)
	}
	sample := s.samples[i]
	sample.Problem = problem
	return sample
}
