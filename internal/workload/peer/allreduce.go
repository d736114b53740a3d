package peer

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/kernels"
)

const allReduceStep = "summing across all GPUs"

// A ring sums 64-bit words as NCCL's ring does. Each GPU's vector has a chunk for each GPU. In n-1
// steps every GPU adds a chunk of its predecessor's to its own, and in n-1 more it takes a finished
// one from there. A sum of patterns is a pattern, so the host knows every partial sum. Each is
// verified at once, which names the hop on which a wrong one came.
type ring struct {
	*test
	// stations holds each GPU's state, in the order of the ring.
	stations   []*station
	chunkBytes int
}

// A station is one GPU in the ring, with the hop on which it receives.
type station struct {
	*hop
	place int
	// chunks holds what each chunk should be.
	chunks []kernels.Pattern
	// seconds is the length of its last step, and wrong says whether that gave a wrong sum.
	seconds float64
	wrong   bool
	// tensor is nil unless tensor work runs beside each step.
	tensor *tensorLoad
}

func (t *test) checkAllReduce(result *Summary) ([]*Transfer, error) {
	const timedRuns = 3
	r := t.newRing()
	var transfers []*Transfer
	for _, s := range r.stations {
		transfers = append(transfers, &s.Transfer)
	}
	if err := t.onEach(allReduceStep, r.enableNeighbours); err != nil {
		return nil, err
	}

	best := math.Inf(1)
	for range timedRuns {
		seconds, err := r.try()
		if err != nil || anyDamaged(transfers) {
			return transfers, err
		}
		best = min(best, seconds)
		for _, transfer := range transfers {
			transfer.Proven = true
		}
	}
	n := len(r.stations)
	result.Bytes = n * r.chunkBytes
	result.BusRate = busRate(result.Bytes, n, best)
	if t.plan.Level != api.Deep {
		return transfers, nil
	}
	result.BesideTensor = true
	return transfers, r.runBesideTensorWork()
}

// busRate is what nccl-tests calls bus bandwidth: the bytes of one GPU's vector a second, times 2(n-1)/n.
func busRate(bytes, gpus int, seconds float64) float64 {
	return float64(bytes) / seconds * 2 * float64(gpus-1) / float64(gpus)
}

func (t *test) newRing() *ring {
	r := &ring{test: t}
	bytes := slots * t.copyBytes
	for place, e := range t.endpoints {
		h := t.newHop(checks.AllReduce, t.neighbour(e, -1), e)
		h.Proven = t.plan.Has(checks.Peer)
		r.stations = append(r.stations, &station{hop: h, place: place, chunks: make([]kernels.Pattern, len(t.endpoints))})
		bytes = min(bytes, slots*h.bytes)
	}
	r.chunkBytes = max(1, bytes/len(t.endpoints)/kernels.MemoryTileBytes) * kernels.MemoryTileBytes
	return r
}

func (r *ring) stationOf(e *endpoint) *station {
	return r.stations[slices.Index(r.endpoints, e)]
}

func (r *ring) enableNeighbours(e *endpoint) (err error) {
	if in := r.stationOf(e); in.Direct {
		err = e.enable(in.from)
	}
	if out := r.stationOf(r.neighbour(e, 1)); out.Direct {
		err = cmp.Or(err, e.enable(out.to))
	}
	return err
}

// try runs the all-reduce, and once more if it is wrong. The failure stands either way.
func (r *ring) try() (float64, error) {
	seconds, err := r.run()
	wrong := slices.DeleteFunc(slices.Clone(r.stations), func(s *station) bool { return !s.wrong })
	if err != nil || len(wrong) == 0 {
		return seconds, err
	}
	if _, err := r.run(); err != nil {
		return 0, err
	}
	for _, s := range r.stations {
		s.Intermittent = s.wrong != slices.Contains(wrong, s) // one try of the two was wrong
		s.publish()
	}
	return seconds, nil
}

// run stops at the first wrong step. It returns the GPUs' time, in which each step is as long as its slowest GPU took.
func (r *ring) run() (seconds float64, err error) {
	n := len(r.stations)
	err = r.onEach(allReduceStep, func(e *endpoint) error {
		pattern, err := e.fill(e.data.Slice(0, n*r.chunkBytes))
		for i := range n {
			r.stationOf(e).chunks[i] = pattern.From(i * r.chunkBytes)
		}
		return err
	})
	for step := 0; err == nil && step < 2*(n-1); step++ {
		err = r.onEach(allReduceStep, func(e *endpoint) error {
			s := r.stationOf(e)
			return s.move(func() error { return r.step(s, step) })
		})
		if slices.ContainsFunc(r.stations, func(s *station) bool { return s.wrong }) {
			break
		}
		seconds += slices.MaxFunc(r.stations, func(a, b *station) int { return cmp.Compare(a.seconds, b.seconds) }).seconds
	}
	return seconds, err
}

// step works on the chunk that the predecessor finished in the step before, and does not touch in this one.
func (r *ring) step(s *station, step int) (err error) {
	n := len(r.stations)
	chunk := (s.place - 1 - step + 2*n) % n
	own := s.to.data.Slice(chunk*r.chunkBytes, r.chunkBytes)
	theirs := s.from.data.Slice(chunk*r.chunkBytes, r.chunkBytes)
	want := r.stationOf(s.from).chunks[chunk]
	if step < n-1 {
		want = want.Plus(s.chunks[chunk])
		s.seconds, err = s.add(own, theirs)
	} else {
		s.seconds, err = s.fetch(own, theirs)
	}
	if err != nil {
		return err
	}
	s.chunks[chunk] = want
	isRight, err := s.verify(fmt.Sprintf("step %d of %d,", step+1, 2*(n-1)), own, want)
	s.wrong = !isRight
	return err
}

// add loads straight from the other GPU where it can. Beside tensor work only a copy engine is free to.
func (s *station) add(own, theirs harness.Region) (float64, error) {
	var copying float64
	if !s.Direct || s.tensor != nil {
		inbox := s.to.inbox.Slice(0, theirs.Bytes())
		var err error
		if copying, err = s.fetch(inbox, theirs); err != nil {
			return 0, err
		}
		theirs = inbox
	}
	adding, err := s.to.run(kernels.AddWords(s.to.GPU, own.Start(), theirs.Start(), own.Bytes()))
	return copying + adding, err
}

// fetch copies from the predecessor. Beside tensor work it is not timed.
func (s *station) fetch(to, from harness.Region) (float64, error) {
	if s.tensor == nil {
		return cuda.Timed(func() error { return s.startCopy(cuda.DefaultStream, to, from) })
	}
	if err := s.tensor.run(func() error { return s.startCopy(s.to.stream, to, from) }); err != nil {
		return 0, err
	}
	return 0, s.to.stream.Wait()
}
