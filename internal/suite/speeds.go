package suite

import "slices"

// Keys of api.Check.Measurements that more than one package reads. Each speed is
// the best of at least two measurements.
const (
	WriteRate  = "write_bytes_per_second"
	VerifyRate = "verify_bytes_per_second"
	TensorRate = "float16_from_registers_flops"
	ToGPURate  = "to_gpu_bytes_per_second"
	ToHostRate = "to_host_bytes_per_second"
	LinkRate   = "link_bytes_per_second"
	FarMemory  = "host_memory_far" // 1 if the copies had to cross sockets
)

// SiblingFraction is the share of its siblings' speed below which a GPU or a link is slow.
const SiblingFraction = 0.85

// Median returns the middle value, or the lower of the two in the middle.
func Median[T int | float64](values []T) T {
	values = slices.Clone(values)
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
