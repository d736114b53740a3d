package nvml

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// Changed reports whether a sample has shown that the handle or the attributes
// are out of date: after a reset, a driver reload, or a change of mode or of MIG instances.
func (s *Sampler) Changed() bool {
	return s.changed
}

func (s *Sampler) watchSetup(sample api.Sample) {
	if s.card.parent != nil {
		return
	}
	uuid := expectSame(s, pace{}, "uuid", (*Card).uuid)
	if isAny(uuid.err, nvml.ERROR_UNINITIALIZED, nvml.ERROR_DRIVER_NOT_LOADED, nvml.ERROR_LIB_RM_VERSION_MISMATCH, nvml.ERROR_INVALID_ARGUMENT) {
		s.changed = true
	}
	expectSame(s, steady, "ecc mode", (*Card).eccMode)
	expectSame(s, pace{}, "compute mode", (*Card).computeMode)
	var migPace pace
	if len(sample.Processes.Value) > 0 { // a new mode cannot take effect, and the call is among the dearest
		migPace = halfMinutely
	}
	mig := expectSame(s, migPace, "mig", (*Card).migMode)
	if mig.value[0] == nvml.DEVICE_MIG_ENABLE {
		expectSame(s, pace{}, "instances", (*Card).instanceUUIDs)
	}
	if energy := sample.EnergyJoules; energy.Valid {
		if energy.Value < s.joules { // a reset starts it again from zero
			s.changed = true
		}
		s.joules = energy.Value
	}
}

func expectSame[T any](s *Sampler, p pace, name string, read func(*Card) (T, error)) result[T] {
	r := pacedAt(p, name, read)(s)
	if r.err != nil {
		return r
	}
	now := fmt.Sprint(r.value)
	if before, known := s.setup[name]; known && before != now {
		s.changed = true
	}
	s.setup[name] = now
	return r
}

func (c *Card) instanceUUIDs() ([]api.UUID, error) {
	var uuids []api.UUID
	for _, instance := range c.Instances() {
		uuid, _ := instance.uuid()
		uuids = append(uuids, uuid)
	}
	return uuids, c.Err()
}
