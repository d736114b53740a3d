package worker

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// A monitor samples cards until it is stopped, or the node changes.
type monitor struct {
	*child
	session *nvml.Session
	stall   time.Duration
	// xids is nil if the request is for one sample.
	xids *nvml.XidListener
	// After the first round only the card is announced, and a call only once it is slow to
	// return. Waking the parent for each call would cost more than the calls do.
	quiet bool
	call  atomic.Pointer[Step]
	// shown is when the parent was last let show what it has.
	shown time.Time
}

// A watchedCard holds the sampler of a card, and then those of its MIG instances.
type watchedCard struct {
	index    int
	samplers []*nvml.Sampler
}

func (c *child) monitor(ctx context.Context, r Request) (err error) {
	m := &monitor{child: c, stall: r.Limits.Stall}
	if m.session, err = nvml.Open(m.announce); err != nil {
		return err
	}
	count, err := m.session.Count()
	if err != nil {
		return err
	}
	m.send(Message{Count: &count})
	if !r.Once {
		m.xids = nvml.NewXidListener(m.session)
	}

	var cards []watchedCard
	for index := range count {
		if r.Index.Valid && r.Index.Value != index || slices.Contains(r.Skip, index) {
			continue
		}
		if card := m.open(index, r.Stuck[index]); card.samplers != nil && m.sample(card, false) {
			cards = append(cards, card)
		}
	}

	if r.Once {
		return nil
	}
	if !m.xids.IsIdle() {
		go m.relayXids()
	}
	for m.quiet = true; !slices.ContainsFunc(cards, watchedCard.changed); {
		m.send(Message{Step: &Step{Name: "the wait for the next sample", Patient: true, Sleep: r.Interval}})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(r.Interval):
		}
		if now, err := m.session.Count(); err != nil || now != count {
			return err
		}
		m.shown = time.Now()
		left := len(cards)
		cards = slices.DeleteFunc(cards, func(card watchedCard) bool {
			left--
			return !m.sample(card, left > 0)
		})
	}
	return nil
}

func (m *monitor) announce(gpu int, call string) {
	if step := stepOf(gpu, call); m.quiet {
		m.call.Store(step)
	} else {
		m.send(Message{Step: step})
	}
}

// open reports a card's attributes. It returns no samplers if the card cannot be read.
func (m *monitor) open(index int, problem *api.Problem) watchedCard {
	watched := watchedCard{index: index}
	var card *nvml.Card
	if problem == nil {
		var err error
		if card, err = m.session.Card(index); err != nil {
			problem = nvml.Explain(err)
		}
	}
	if problem != nil {
		m.send(Message{GPUs: []api.GPU{nvml.Unreadable(index, problem)}})
		return watched
	}
	identity := card.Identify()
	m.send(Message{Identity: &identity})
	gpu, err := card.Complete(identity)
	gpus := []api.GPU{gpu}
	if err == nil {
		watched.samplers = append(watched.samplers, nvml.NewSampler(card, gpu.Identity))
		for _, instance := range card.Instances() {
			gpu, _ := instance.Attributes()
			gpus, watched.samplers = append(gpus, gpu), append(watched.samplers, nvml.NewSampler(instance, gpu.Identity))
		}
	}
	isDeaf := err == nil && m.xids != nil && m.xids.Add(card, gpu.Identity) != nil
	m.send(Message{GPUs: gpus})
	if isDeaf {
		m.send(Message{Deaf: &index})
	}
	return watched
}

// sample reports a card's live values, and whether it is worth reading again.
func (m *monitor) sample(card watchedCard, othersFollow bool) bool {
	step := stepOf(card.index, "reading its live values")
	m.call.Store(step)
	m.send(Message{Step: step})
	named := make(chan struct{})
	slow := time.AfterFunc(m.stall/8, func() {
		if m.quiet {
			m.send(Message{Step: m.call.Load()})
		}
		close(named)
	})
	var samples []api.Sample
	for _, sampler := range card.samplers {
		samples = append(samples, sampler.Sample())
	}
	if !slow.Stop() {
		<-named // or it could be taken for a step on the next card
	}
	more := othersFollow && time.Since(m.shown) < m.stall/4
	if m.send(Message{Samples: samples, More: more}); !more {
		m.shown = time.Now()
	}
	return samples[0].Problem == nil
}

func (card watchedCard) changed() bool {
	return card.samplers[0].Changed()
}
