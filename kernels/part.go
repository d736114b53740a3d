package kernels

import "fmt"

// Part is a unit, a data type or a path that a check reports on by name.
type Part struct {
	Name string
	// Missing says why a GPU cannot run the part, or returns "" if it can.
	Missing func(GPU) string
	Kernels []PerSM
}

func newPart(name string, minArch int, kernel PerSM) Part {
	return Part{name, FromArch(minArch), []PerSM{kernel}}
}

// FromArch is the Missing of what every card has from one architecture on.
func FromArch(arch int) func(GPU) string {
	return func(gpu GPU) string {
		if gpu.Arch < arch {
			return fmt.Sprintf("needs compute capability %d.%d", arch/10, arch%10)
		}
		return ""
	}
}
