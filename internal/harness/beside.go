package harness

// Beside runs a kernel on every SM, as [Harness.OnEverySM] does. It calls start once the
// kernel is queued, so that work which start puts in another stream overlaps it.
func (r *Harness) Beside(k PerSM, start func() error) (Vote, error) {
	r.whileQueued = start
	defer func() { r.whileQueued = nil }()
	votes, err := r.OnEverySM(k)
	if err != nil {
		return Vote{}, err
	}
	return votes[0], nil
}

func (r *Harness) afterQueueing() error {
	start := r.whileQueued
	if start == nil {
		return nil
	}
	r.whileQueued = nil
	return start()
}
