package health

import (
	"testing"

	"github.com/gpud/gpud/api"
)

func TestResetClearsItsCardAndRaisesTheNextAction(t *testing.T) {
	m := newMachine(t, 2).poll(1).log(0, xid(119)).log(1, xid(119))
	m.reset(1).poll(1).expect("unhealthy, 0 xid_119 reset-gpu")
	m.log(1, xid(119)).poll(1).expect("unhealthy, 0 xid_119 reset-gpu, 1 xid_119 reboot")
	m.reboot().poll(1).expect("healthy").log(1, xid(119)).expect("unhealthy, 1 xid_119 inspect")
}

func TestWhatIsNoReset(t *testing.T) {
	const stands = "unhealthy, 0 xid_119 reset-gpu"
	m := newMachine(t, 1)
	m.Samples[0].PersistenceMode.Value = false
	m.poll(1).log(0, xid(119)).Problem = problem(api.ReasonPaused)
	m.poll(1).expect(stands).Problem = nil
	m.poll(1).expect(stands)

	m.Samples[0].EnergyJoules.Value = 5000 // the daemon restarted, and was the last client
	m.poll(1).expect(stands).reset(0).poll(1).expect("healthy")
}

func TestFaultThatMayFollowTheResetStands(t *testing.T) {
	newMachine(t, 1).poll(1).log(0, xid(119)).reset(0).log(0, xid(119)).poll(1).expect("unhealthy, 0 xid_119 reboot")

	// With no pause, it may as well have come just before.
	m := newMachine(t, 1).log(0, xid(119)).poll(1).log(0, xid(119))
	m.Samples[0].EnergyJoules.Value = 1
	m.poll(1).expect("unhealthy, 0 xid_119 reset-gpu")
}

func TestResetWithNoEnergyCounter(t *testing.T) {
	m := newMachine(t, 2)
	m.Samples[0].EnergyJoules.Valid, m.Samples[1].EnergyJoules.Valid = false, false
	m.Samples[0].RecoveryAction.Value, m.Samples[1].RowRemapPending.Value = 1, true
	m.log(0, xid(95)).log(1, xid(48)).poll(1).expect("unhealthy, 0 xid_95+recovery_action reset-gpu, 1 xid_48+row_remap_pending reset-gpu")
	m.Samples[0].RecoveryAction.Value, m.Samples[1].RowRemapPending.Value = 0, false
	m.poll(1).expect("healthy")
}

func TestReadingFromBeforeARemedyRaisesNothing(t *testing.T) {
	m := newMachine(t, 1)
	m.Samples[0].RecoveryAction.Value = 1
	m.poll(1).frozen = true
	m.poll(1).log(0, reload).poll(1).expect("healthy")
}

func TestResetThatDoesNotHelp(t *testing.T) {
	m := newMachine(t, 1)
	m.Samples[0].RowRemapPending.Value = true
	m.poll(1).reset(0).poll(1).expect("degraded, 0 row_remap_pending inspect")
}

func TestABriefSampleNeitherHidesAResetNorDatesAFaultBeforeIt(t *testing.T) {
	m := newMachine(t, 1)
	m.Seen = nil
	m.IsOneShot = true
	m.log(0, xid(48)).poll(1)
	full := m.Samples[0]
	m.Samples[0].EnergyJoules = api.Optional[float64]{}
	m.Samples[0].PersistenceMode = api.Optional[bool]{}
	m.log(0, xid(119)).poll(1)
	m.Samples[0] = full
	m.Samples[0].EnergyJoules.Value = 1
	m.poll(1).expect("unhealthy, 0 xid_119 reset-gpu")
}
