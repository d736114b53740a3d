package bench

import (
	"cmp"
	"fmt"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/kernels"
)

// A workspace holds one case's buffers.
type workspace struct {
	*harness.Harness
	at         harness.Buffers
	inputBytes int
	held       []cuda.Ptr
}

func (w *workspace) alloc(bytes int) (cuda.Ptr, error) {
	p, err := cuda.Alloc(bytes)
	if err == nil {
		w.held = append(w.held, p)
	}
	return p, err
}

func (w *workspace) free() (err error) {
	for _, p := range w.held {
		err = cmp.Or(err, p.Free())
	}
	return err
}

func (w *workspace) prepare(c Case) (launch kernels.Launch, err error) {
	for _, period := range c.Periods {
		bytes := c.Count * period.Type.Size()
		in, err := w.alloc(bytes)
		if err != nil {
			return launch, err
		}
		if err := repeat(in, bytes, period.Data); err != nil {
			return launch, err
		}
		w.at.In = append(w.at.In, in)
		w.inputBytes += bytes
	}
	if w.at.Tickets, err = w.alloc(kernels.TicketBytes); err != nil {
		return launch, err
	}
	if w.at.Out, err = w.alloc(c.Plan(w.GPU, w.at).OutputBytes); err != nil {
		return launch, err
	}
	launch = c.Plan(w.GPU, w.at)
	return launch, cmp.Or(w.at.Tickets.Fill(0, kernels.TicketBytes), w.Load(&launch))
}

// repeat fills device memory with a period, by doubling it there.
func repeat(to cuda.Ptr, bytes int, period []byte) error {
	done := min(bytes, len(period))
	err := to.Upload(period[:done])
	for ; done < bytes && err == nil; done *= 2 {
		err = to.Add(done).CopyFrom(to, min(done, bytes-done))
	}
	return err
}

func (w *workspace) verifyOneCall(c Case, launch *kernels.Launch) (miss, err error) {
	var before byte = 0xa5
	if c.Accumulates {
		before = 0
	}
	if err := cmp.Or(w.at.Out.Fill(before, launch.OutputBytes), w.Queue(launch)); err != nil {
		return nil, err
	}
	return w.verify(c, launch)
}

func (w *workspace) verify(c Case, launch *kernels.Launch) (miss, err error) {
	period := c.Answer.Bytes()
	first := make([]byte, period)
	if err := w.at.Out.Download(first); err != nil {
		return nil, err
	}
	if miss := c.Answer.Check(first); miss != nil || !c.Repeats || launch.OutputBytes <= period {
		return miss, nil
	}

	// Read as float32, any two words that differ are unequal, but for NaNs and zeros.
	plan := func(out cuda.Ptr) kernels.Launch {
		return kernels.Equals(w.GPU, kernels.Float32, out, w.at.Out.Add(period), w.at.Out,
			(launch.OutputBytes-period)/4, kernels.Tolerance{}, w.at.Tickets)
	}
	out, err := w.alloc(plan(0).OutputBytes)
	if err != nil {
		return nil, err
	}
	equals := plan(out)
	result := kernels.NewArray(kernels.Int64, 2)
	if err := cmp.Or(out.Fill(0xa5, len(result.Data)), w.Queue(&equals), out.Download(result.Data)); err != nil {
		return nil, err
	}
	if result.Int(0) != 0 || result.Int(1) != kernels.NoMismatch {
		miss = fmt.Errorf("%d words differ from those for the same input, first at byte %d", result.Int(0), int64(period)+4*result.Int(1))
	}
	return miss, nil
}
