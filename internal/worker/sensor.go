package worker

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// A sensor reads cards once, or at each interval until it is stopped or the node changes. It
// leaves NVML for the end of the process to close, which is quicker and cannot hold the answer up.
type sensor struct {
	*child
	Request
	session *nvml.Session
	// xids is nil in a single reading.
	xids *nvml.XidListener
	// quiet is set after the first round. Then only the card is announced, and its call only
	// once that is slow to return: waking the parent for each would cost more than the calls do.
	quiet bool
	call  atomic.Pointer[Step]
	// lastFlush is when the parent was last told to publish what it has.
	lastFlush time.Time
}

// An openCard holds the sampler of a card, and then those of its MIG instances.
type openCard struct {
	index    int
	card     *nvml.Card
	samplers []*nvml.Sampler
}

func (c openCard) changed() bool {
	return c.samplers[0].Changed()
}

func (c *child) sense(ctx context.Context, r Request) (err error) {
	s := &sensor{child: c, Request: r}
	started := time.Now()
	s.session, err = nvml.Open(s.announce)
	if err != nil {
		return err
	}
	count, err := s.session.Count()
	if err != nil {
		return err
	}
	c.stays = r.MayStay && time.Since(started) >= r.Limits.Stall
	s.send(Message{Count: &count})
	if r.isEndless() {
		s.xids = nvml.NewXidListener(s.session)
	}

	var cards []openCard
	for index := range count {
		if r.Index.Valid && r.Index.Value != index || slices.Contains(r.Skip, index) {
			continue
		}
		card, ok := s.open(index)
		if ok && r.Detail != AttributesOnly && s.report(s.sample(card), false) {
			cards = append(cards, card)
		}
	}
	if !r.isEndless() {
		return nil
	}
	return s.poll(ctx, cards, count)
}

// poll returns nil if a new sensor is needed, as when the node has changed.
func (s *sensor) poll(ctx context.Context, cards []openCard, count int) error {
	xidsLost := make(chan struct{})
	if heard := s.xids.Indices(); heard != nil {
		go func() {
			s.relayXids(heard)
			close(xidsLost)
		}()
	}
	s.quiet = true
	for !slices.ContainsFunc(cards, openCard.changed) {
		s.send(Message{Step: &Step{Name: "the wait for the next sample", Patient: true, Sleep: s.Interval}})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-xidsLost:
			return nil
		case <-time.After(s.Interval):
		}
		if now, err := s.session.Count(); err != nil || now != count {
			return err
		}
		s.lastFlush = time.Now()
		var usable []openCard
		for i, card := range cards {
			if s.report(s.sampleQuietly(card), i < len(cards)-1) {
				usable = append(usable, card)
			}
		}
		cards = usable
	}
	return nil
}

func (s *sensor) announce(gpu int, call string) {
	if s.quiet {
		s.call.Store(stepOf(gpu, call))
	} else {
		s.send(Message{Step: stepOf(gpu, call)})
	}
}

func stepOf(gpu int, call string) *Step {
	whole := gpu == nvml.WholeNode
	return &Step{Name: call, GPU: api.Optional[int]{Value: gpu, Valid: !whole}, Patient: whole}
}

// open reports a card's attributes, and whether it can be read.
func (s *sensor) open(index int) (openCard, bool) {
	if problem := s.Stuck[index]; problem != nil {
		s.send(Message{GPUs: []api.GPU{nvml.Unreadable(index, problem)}})
		return openCard{}, false
	}
	card, err := s.session.Card(index)
	if err != nil {
		s.send(Message{GPUs: []api.GPU{nvml.Unreadable(index, nvml.Explain(err))}})
		return openCard{}, false
	}
	identity := card.Identify()
	s.send(Message{Identity: &identity})
	gpu, err := s.complete(card, identity)
	if err != nil {
		s.send(Message{GPUs: []api.GPU{gpu}})
		return openCard{}, false
	}

	gpus := []api.GPU{gpu}
	sampler := nvml.NewSampler(card, gpu.Identity)
	sampler.IsSingle = !s.isEndless()
	opened := openCard{index, card, []*nvml.Sampler{sampler}}
	for _, instance := range card.Instances() {
		gpu, _ := s.complete(instance, instance.Identify())
		gpus = append(gpus, gpu)
		opened.samplers = append(opened.samplers, nvml.NewSampler(instance, gpu.Identity))
	}
	refusesXids := s.xids != nil && s.xids.Add(card, gpu.Identity) != nil
	if err := card.Err(); err != nil {
		gpus[0].Problem = nvml.Explain(err)
	}
	s.send(Message{GPUs: gpus})
	if refusesXids {
		s.send(Message{NoXidEvents: &index})
	}
	return opened, card.Err() == nil
}

func (s *sensor) complete(card *nvml.Card, identity api.GPU) (api.GPU, error) {
	needsAll := slices.ContainsFunc(nvml.SlowAttributes(), func(key string) bool { return slices.Contains(s.Keys, key) })
	if s.Detail == Brief || s.Detail == Chosen && !needsAll {
		return card.CompleteBrief(identity)
	}
	return card.Complete(identity)
}

func (s *sensor) sample(c openCard) (samples []api.Sample) {
	for _, sampler := range c.samplers {
		switch s.Detail {
		case Brief:
			samples = append(samples, sampler.SampleBrief())
		case Chosen:
			samples = append(samples, sampler.SampleOnly(s.Keys))
		default:
			samples = append(samples, sampler.Sample())
		}
	}
	if err := c.card.Err(); err != nil { // an instance may have been the first to show it
		samples[0].Problem = nvml.Explain(err)
	}
	return samples
}

func (s *sensor) sampleQuietly(card openCard) []api.Sample {
	step := stepOf(card.index, "reading its live values")
	s.call.Store(step)
	s.send(Message{Step: step})
	named := make(chan struct{})
	slow := time.AfterFunc(s.Limits.Stall/8, func() {
		s.send(Message{Step: s.call.Load()})
		close(named)
	})
	samples := s.sample(card)
	if !slow.Stop() {
		<-named // or it could be taken for a step on the next card
	}
	return samples
}

// report sends a card's samples, and returns whether it is worth reading again.
func (s *sensor) report(samples []api.Sample, othersFollow bool) bool {
	more := othersFollow && time.Since(s.lastFlush) < s.Limits.Stall/4
	s.send(Message{Samples: samples, More: more})
	if !more {
		s.lastFlush = time.Now()
	}
	return samples[0].Problem == nil
}
