// Package harness runs kernels on the current GPU so that their results can be trusted:
// into poisoned memory, on more than one SM, and against the host's answer.
package harness

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/kernels"
)

// Harness belongs to the thread whose context it was made in.
type Harness struct {
	GPU kernels.GPU
	// Gentle keeps kernels short, for a card that also draws a display.
	Gentle bool
	// VerifiedOperations counts the results that have been compared so far.
	VerifiedOperations float64

	ctx       context.Context
	library   *kernels.Library
	step      string
	failure   *api.Check
	injection *injection
	seen      map[int]bool
	// whileQueued is called once, when the next launch of a batch is queued.
	whileQueued func() error

	workspace      cuda.Ptr
	workspaceBytes int
	tally          cuda.Ptr
	poisoned       []byte
}

// New returns a harness for the current context. Work stops between launches once ctx ends.
func New(ctx context.Context, gpu kernels.GPU) *Harness {
	h := &Harness{GPU: gpu, ctx: ctx, library: kernels.NewLibrary(gpu), seen: map[int]bool{}}
	h.library.BeforeLoad = func() { HooksOf(ctx).Step("loading kernels", kernels.NeedCompiling(gpu)) }
	return h
}

// Close frees what the harness holds on the GPU.
func (h *Harness) Close() error {
	err := errors.Join(h.FreeWorkspace(), h.library.Close())
	if h.tally != 0 {
		err = errors.Join(err, h.tally.Free())
	}
	return err
}

// Begin names the work that follows, for whoever watches for a hang.
func (h *Harness) Begin(step string) error {
	h.step = step
	h.failure = nil
	return h.heartbeat()
}

// FailEarly records that the step has failed, before more work is done to find out how.
func (h *Harness) FailEarly(c api.Check) {
	c.Name = cmp.Or(c.Name, h.step)
	h.failure = &c
	HooksOf(h.ctx).Failing(c)
}

// EarlyFailure returns the step's last such failure, or nil.
func (h *Harness) EarlyFailure() *api.Check {
	return h.failure
}

func (h *Harness) failEarly(findings Findings) {
	if wrong := findings.Wrong(); len(wrong) > 0 {
		var c api.Check
		wrong.Report(&c)
		h.FailEarly(c)
	}
}

// heartbeat shows that the work goes on, and returns an error if it should not.
func (h *Harness) heartbeat() error {
	HooksOf(h.ctx).Step(h.step, false)
	return h.ctx.Err()
}

// Load makes launches ready, so that timing them does not time the loader.
func (h *Harness) Load(launches ...*kernels.Launch) error {
	for _, launch := range launches {
		if err := h.library.Load(launch); err != nil {
			return err
		}
	}
	return h.heartbeat()
}

// Queue queues a launch, and leaves verifying it to the caller.
func (h *Harness) Queue(launch *kernels.Launch) error {
	return h.library.Run(launch, kernels.Placement{})
}

// SeenSMs lists the SMs on which a traced block has run.
func (h *Harness) SeenSMs() []int {
	return sorted(h.seen)
}

// reserve returns the workspace, grown if need be.
func (h *Harness) reserve(bytes int) (cuda.Ptr, error) {
	if bytes <= h.workspaceBytes {
		return h.workspace, nil
	}
	// The tally comes first, so that it does not split what the workspace leaves behind.
	if err := cmp.Or(h.FreeWorkspace(), h.allocateTally()); err != nil {
		return 0, err
	}
	// Enough for every quick check, so that it is allocated once.
	bytes = max(bytes, 8<<20)
	workspace, err := cuda.Alloc(bytes)
	if err == nil {
		h.workspace, h.workspaceBytes = workspace, bytes
	}
	return workspace, err
}

// FreeWorkspace gives back the memory that jobs ran in, so that it can be tested too.
func (h *Harness) FreeWorkspace() error {
	workspace := h.workspace
	if workspace == 0 {
		return nil
	}
	h.workspace, h.workspaceBytes = 0, 0
	return workspace.Free()
}

// Random returns a generator that depends on the seed and on what it is for, so
// that a check draws the same inputs whichever others run.
func Random(seed uint64, purpose string) *rand.Rand {
	var stream uint64
	for _, c := range []byte(purpose) {
		stream = stream*131 + uint64(c)
	}
	return rand.New(rand.NewPCG(seed, stream))
}
