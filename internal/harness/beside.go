package harness

// Beside runs a kernel on every SM, as [Harness.OnEverySM] does. It calls start once the
// kernel is queued, so that work which start puts in another stream overlaps it.
func (h *Harness) Beside(k PerSM, start func() error) (Vote, error) {
	h.whileQueued = start
	defer func() { h.whileQueued = nil }()
	votes, err := h.OnEverySM(k)
	if err != nil {
		return Vote{}, err
	}
	return votes[0], nil
}

func (h *Harness) afterQueueing() error {
	start := h.whileQueued
	if start == nil {
		return nil
	}
	h.whileQueued = nil
	return start()
}
