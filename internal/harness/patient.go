package harness

import "cmp"

// Patiently does work on the host that may rightly take long, such as loading a library.
// A hang in it is not held against the GPU.
func (h *Harness) Patiently(step string, work func() error) error {
	HooksOf(h.ctx).Step(step, true)
	err := work()
	return cmp.Or(h.heartbeat(), err)
}
