package harness

import (
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/kernels"
)

// Job is one launch, with its inputs and the host's answer.
type Job struct {
	Name string
	// MinArch is the first SM arch that can run it. Earlier ones leave it out.
	MinArch int
	Inputs  []Input
	// Initial is what the output holds beforehand, if the kernel reads it. Otherwise it is poisoned.
	Initial []byte
	// Misalign moves the output that many bytes off a 16-byte boundary.
	Misalign int
	Plan     func(gpu kernels.GPU, at Buffers) kernels.Launch
	Answer   kernels.Answer
	// Link, if set, completes the first input, in the copy that goes to the GPU.
	Link func(gpu kernels.GPU, input []byte, at Buffers) error
	// Operations counts the results that one run verifies.
	Operations float64
	// Timed measures the launch by the GPU's clock.
	Timed bool
}

// Input is data for the GPU to read.
type Input struct {
	Data     []byte
	Misalign int
}

// Buffers holds the device addresses of a job's inputs, output, tickets and scratch memory.
type Buffers struct {
	In                    []cuda.Ptr
	Out, Tickets, Scratch cuda.Ptr
}
