package nvml

import "cmp"

// samplesToSettle is how long a card must be vacant before a value that is kept can tell nothing of its last job.
const samplesToSettle = 4

// unlessVacant is pacedAt for a value that hardly changes while a card has no context and runs nothing.
func unlessVacant[T any](p pace, name string, read func(*Card) (T, error)) getter[T] {
	inUse, atRest := pacedAt(p, name, read), pacedAt(halfMinutely, name, read)
	processes, memory, utilization := computeProcesses(), memoryUse(), utilizationRates()
	return func(s *Sampler) result[T] {
		// Utilization alone would miss copies, and the list a hidden job.
		p, m, u := processes(s), memory(s), utilization(s)
		if cmp.Or(p.err, m.err, u.err) != nil || len(p.value) > 0 || m.value.used >= SmallestContext || u.value.Gpu > 0 {
			s.lastOccupied = s.samples
		}
		if s.samples-s.lastOccupied > samplesToSettle {
			return atRest(s)
		}
		return inUse(s)
	}
}
