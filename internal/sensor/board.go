package sensor

import (
	"maps"
	"slices"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
)

// View is the latest that is known of a node.
type View struct {
	api.List
	// Samples has one entry for each of the list's GPUs.
	Samples []api.Sample
	// Problem is set if the whole node cannot be read. Any GPUs are then those last seen.
	Problem *api.Problem
	// CUDAProblem is why CUDA has not started, if it has been tried.
	CUDAProblem *api.Problem
	// Deaf lists the indices of the cards whose Xids NVML will not report.
	Deaf []int
	// Revision changes whenever the list does.
	Revision int
	// complete is set once every card has been read, or has failed.
	complete bool
	// troubled is set if a card has a sensor of its own.
	troubled bool
}

// A board gathers what the sensors say, and publishes views of it.
type board struct {
	publish func(View)
	hear    func([]api.Event)

	mutex   sync.Mutex
	slots   []slot // by NVML index
	counted bool
	problem *api.Problem

	devices     []nvml.CUDADevice
	cudaFailure *worker.Failure
	awaitCUDA   bool

	// list is built from the slots when outdated is set.
	list     api.List
	outdated bool
	revision int
}

// A slot holds a card, followed by its MIG instances.
type slot struct {
	gpus    []api.GPU
	samples []api.Sample
	problem *api.Problem
	deaf    bool
	// These three are about the present enumeration. No view is published while a card is awaited.
	awaited, answered, apart bool
}

// update makes a change, and publishes the result unless parts of it are still awaited.
func (b *board) update(change func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	change()
	if b.problem == nil && (!b.counted || b.awaitCUDA || slices.ContainsFunc(b.slots, func(s slot) bool { return s.awaited })) {
		return
	}
	b.publish(b.view())
}

func (b *board) begin(withCUDA bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.counted, b.awaitCUDA = false, withCUDA
	for i := range b.slots {
		b.slots[i].apart = false
	}
}

// count reports false if the sensors of one enumeration disagree on how many cards there are.
func (b *board) count(cards int) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.counted {
		return cards == len(b.slots)
	}
	if cards != len(b.slots) {
		b.slots = make([]slot, cards) // the indices may now stand for other cards
	}
	for i := range b.slots {
		b.slots[i].awaited, b.slots[i].answered = true, false
	}
	b.counted, b.problem, b.outdated = true, nil, true
	return true
}

func (b *board) setApart(index int) {
	b.update(func() { b.slots[index].apart = true })
}

func (b *board) setDeaf(index int) {
	b.update(func() { b.slots[index].deaf = true })
}

func (b *board) uuid(index int) api.UUID {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if gpus := b.slots[index].gpus; gpus != nil {
		return gpus[0].UUID
	}
	return ""
}

func (b *board) apart() (indices []int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for index, s := range b.slots {
		if s.apart {
			indices = append(indices, index)
		}
	}
	return indices
}

// identify names a card that may hang before it is described.
func (b *board) identify(g api.GPU) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if s := &b.slots[g.Index]; s.gpus == nil {
		s.gpus, b.outdated = []api.GPU{g}, true
	}
}

func (b *board) describe(gpus []api.GPU) {
	b.update(func() {
		card, s := gpus[0], &b.slots[gpus[0].Index]
		// A card that has failed keeps the attributes that it last gave.
		if card.Problem == nil || s.gpus == nil {
			if !slices.EqualFunc(s.gpus, gpus, func(x, y api.GPU) bool { return x.UUID == y.UUID }) {
				s.samples = nil
			}
			s.gpus, s.deaf, b.outdated = gpus, false, true
		}
		if card.Problem != nil {
			b.conclude(s, card.Problem)
		}
	})
}

// record publishes nothing if more samples are about to come, since a view for each card would cost the square of their number.
func (b *board) record(samples []api.Sample, more bool) {
	b.mutex.Lock()
	s := &b.slots[samples[0].Index]
	if samples[0].Problem == nil {
		s.samples = samples
	}
	b.conclude(s, samples[0].Problem)
	canWait := more && !b.outdated
	if b.mutex.Unlock(); !canWait {
		b.update(func() {})
	}
}

// stall stops a slow card from holding up the others. If it has been read before, the age of its sample tells.
func (b *board) stall(index int, step string) {
	b.update(func() {
		s := &b.slots[index]
		if s.awaited = false; s.samples == nil && s.problem == nil {
			s.problem = &api.Problem{Code: api.ReasonTimeout, Message: "the GPU has yet to answer " + step + ". If it does not soon, see 'dmesg'."}
			b.outdated = true
		}
	})
}

func (b *board) failCard(index int, problem *api.Problem) {
	b.update(func() { b.conclude(&b.slots[index], problem) })
}

func (b *board) conclude(s *slot, problem *api.Problem) {
	b.outdated = b.outdated || s.problem != problem
	s.problem, s.awaited, s.answered = problem, false, true
}

func (b *board) failNode(problem *api.Problem) {
	b.update(func() { b.problem, b.outdated = problem, true })
}

func (b *board) setCUDA(devices []nvml.CUDADevice, failure *worker.Failure) {
	b.update(func() {
		if failure == nil || b.devices == nil {
			b.devices, b.cudaFailure = devices, failure
		}
		b.awaitCUDA, b.outdated = false, true
	})
}

func (b *board) stopWaitingForCUDA() {
	b.update(func() {
		if b.awaitCUDA && b.devices == nil {
			b.cudaFailure = &worker.Failure{Problem: &api.Problem{Code: api.ReasonStarting, Message: "CUDA has yet to start. Ask again in a moment."}}
		}
		b.awaitCUDA, b.outdated = false, true
	})
}

func (b *board) view() View {
	v := View{Problem: b.problem, complete: true}
	if b.cudaFailure != nil {
		v.CUDAProblem = b.cudaFailure.Problem
	}
	var list api.List
	var denied *api.Problem
	for index, s := range b.slots {
		v.complete, v.troubled = v.complete && s.answered, v.troubled || s.apart
		if s.deaf {
			v.Deaf = append(v.Deaf, index)
		}
		problem := s.problem
		if problem == nil {
			problem = b.problem
		}
		if s.gpus == nil {
			s.gpus = []api.GPU{nvml.Unreadable(index, nil)}
		}
		if note := leftOut(s.gpus[0].Identity, s.problem); note != "" {
			list.Notes, denied = append(list.Notes, note), s.problem
			continue
		}
		for i, g := range s.gpus {
			if s.samples == nil {
				v.Samples = append(v.Samples, nvml.Unsampled(g.Identity, nil))
			} else {
				v.Samples = append(v.Samples, s.samples[i])
			}
			v.Samples[len(v.Samples)-1].Problem = problem
			if b.outdated {
				g.Problem, g.Unavailable = problem, maps.Clone(g.Unavailable)
				list.GPUs = append(list.GPUs, g)
			}
		}
	}
	if b.outdated {
		addCUDA(&list, b.devices, b.cudaFailure)
		b.list, b.outdated = list, false
		b.revision++
	}
	if v.List, v.Revision = b.list, b.revision; v.GPUs == nil && v.Problem == nil {
		v.Problem = denied
	}
	return v
}
