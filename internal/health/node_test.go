package health

import (
	"testing"
	"time"

	"github.com/gpud/gpud/api"
)

func TestVersionMismatch(t *testing.T) {
	m := newMachine(t, 2).poll(1)
	m.DriverProblem = problem(api.ReasonVersionMismatch)
	m.log(-1, api.Event{Kind: api.EventVersionMismatch, Count: 1}).poll(1).expect("unhealthy, node version_mismatch+client_mismatch reboot")
	if h := m.status(); h.Findings[0].Fault != driver || h.Findings[0].Evidence[0] != m.DriverProblem.Message || h.GPUs[0].Verdict != api.Healthy {
		t.Errorf("%+v", h)
	}
	m.DriverChecked, m.DriverProblem = false, nil
	m.poll(1).expect("unhealthy, node version_mismatch+client_mismatch reboot").DriverChecked = true
	m.poll(1).expect("healthy")

	m = newMachine(t, 0)
	m.Problem = problem(api.ReasonVersionMismatch)
	m.poll(1).expect("unhealthy, node version_mismatch reboot")
}

func TestFabric(t *testing.T) {
	const down = "unhealthy, node fabric_not_ready inspect"
	set := func(m *machine, state string, status int) *machine {
		for i := range m.Samples {
			m.Samples[i].FabricState, m.Samples[i].FabricStatus = api.Some(state), api.Some(status)
		}
		return m
	}
	m := newMachine(t, 8)
	m.Uptime = time.Second
	set(m, "in_progress", 0).poll(30).expect("unknown starting")
	set(m, "completed", 0).poll(150).expect("healthy")
	set(m, "completed", 3).poll(1).expect("healthy")
	set(m, "completed", 23).poll(1).expect(down)
	set(m, "completed", 0).poll(1).expect("healthy")
	set(m.reset(0), "in_progress", 0).poll(1).expect("healthy").DriverProblem = problem(api.ReasonFabricNotReady)
	m.poll(30).expect("unknown starting").poll(150).expect(down)

	set(newMachine(t, 8), "not_started", 0).poll(sustained).expect("healthy").poll(1).expect(down)

	m = newMachine(t, 8)
	for range 2 { // moments do not add up
		set(m, "in_progress", 0).poll(sustained).expect("healthy")
		set(m, "completed", 0).poll(1).expect("healthy")
	}

	m = newMachine(t, 8)
	m.DriverProblem = problem(api.ReasonStarting)
	m.poll(1).expect("unknown starting").DriverProblem = problem(api.ReasonFabricNotReady)
	m.poll(1).expect(down).DriverProblem = nil
	m.poll(1).expect("healthy")
}
