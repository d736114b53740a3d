package health

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A machine plays the daemon's part. It restarts between any two snapshots, in that its state goes through JSON.
type machine struct {
	t failer
	Snapshot
	findings []api.Finding
	state    State
	// frozen keeps the samples as they are while time passes.
	frozen bool
}

// newMachine has sound cards that answer as a pass-through H200 does.
func newMachine(t failer, cards int) *machine {
	m := &machine{t: t, Snapshot: Snapshot{Time: start, PollInterval: 2 * time.Second, DriverChecked: true, Uptime: time.Hour, BootID: "a"}}
	for i := range cards {
		id := api.Identity{Index: i, UUID: api.UUID(fmt.Sprint("GPU-", i)), Name: api.Some("H200"), PCI: api.Some(fmt.Sprintf("0000:%d0:00.0", i+1))}
		m.GPUs = append(m.GPUs, api.GPU{Identity: id, MIG: api.Some(false), MaxPCIeGeneration: api.Some(5), MaxPCIeWidth: api.Some(16)})
		m.Seen = append(m.Seen, id.UUID)
		m.PCIDevices = append(m.PCIDevices, host.PCIDevice{Address: id.PCI.Value, Driver: "nvidia"})
		zero, no := api.Some[uint64](0), api.Some(false)
		m.Samples = append(m.Samples, api.Sample{
			Index: i, UUID: id.UUID, EnergyJoules: api.Some(1e6), PersistenceMode: api.Some(true), ThrottlingMask: api.Some[uint64](1),
			CorrectedECCErrors: zero, UncorrectedECCErrors: zero, PCIeReplays: zero, PCIeGeneration: api.Some(1), MemoryUsedBytes: zero,
			RowRemapPending: no, RowRemapFailed: no, SRAMThresholdExceeded: no, RecoveryAction: api.Some(0), Processes: api.Some([]api.Process{}),
			Unavailable: map[string]api.Absence{"fan_percent": api.Unsupported, "retired_pages": api.Unsupported, "nvlinks": api.Unsupported},
		})
	}
	return m
}

func (m *machine) poll(times int) *machine {
	m.t.Helper()
	for range times {
		m.Time, m.Uptime = m.Time.Add(m.PollInterval), m.Uptime+m.PollInterval
		for i := range m.Samples {
			if !m.frozen && m.Problem == nil && m.GPUs[i].Problem == nil {
				m.Samples[i].Time = m.Time
			}
		}
		before := encode(m.findings, m.state)
		findings, state := AfterSnapshot(m.findings, m.state, m.Snapshot)
		if encode(m.findings, m.state) != before {
			m.t.Fatalf("AfterSnapshot changed its arguments")
		}
		m.findings, m.state, m.Inventory = findings, State{}, NextInventory(findings, m.Snapshot)
		data, _ := json.Marshal(state)
		if err := json.Unmarshal(data, &m.state); err != nil || !reflect.DeepEqual(state, m.state) {
			m.t.Fatalf("the state does not survive JSON (%v):\n%+v\n%+v", err, state, m.state)
		}
	}
	return m
}

func encode(values ...any) string {
	data, _ := json.Marshal(values)
	return string(data)
}

// log is an event in the kernel log, which names a card by its address alone.
func (m *machine) log(gpu int, e api.Event) *machine {
	e.Card, e.FirstSeen, e.LastSeen = api.Card{}, api.Some(m.Time), api.Some(m.Time)
	if gpu >= 0 {
		e.PCIPrefix = api.Some(fmt.Sprintf("0000:%d0:00", gpu+1))
	}
	if e, isOurs := Attribute(e, m.Snapshot); isOurs {
		m.findings = AfterEvent(m.findings, e, nil)
	}
	return m
}

func (m *machine) reboot() *machine {
	m.BootID += "'"
	return m.log(-1, boot)
}

// reset follows the runbook.
func (m *machine) reset(gpu int) *machine {
	m.Problem = problem(api.ReasonPaused)
	m.poll(1)
	m.Problem, m.Samples[gpu].EnergyJoules = nil, api.Some(m.Samples[gpu].EnergyJoules.Value/10)
	return m
}

func (m *machine) ack() *machine {
	Acknowledge(m.findings, func(*api.Finding) bool { return true }, m.Time, "ann", "seen")
	return m
}

// unlist takes a card from the driver's list, which then numbers the rest anew.
func (m *machine) unlist(gpu int) *machine {
	m.GPUs, m.Samples = slices.Delete(m.GPUs, gpu, gpu+1), slices.Delete(m.Samples, gpu, gpu+1)
	for i := range m.GPUs {
		m.GPUs[i].Index = i
	}
	return m
}

func (m *machine) setLinks(gpu, active, all int) {
	var links []api.NVLink
	for link := range all {
		links = append(links, api.NVLink{Link: link, Active: link < active})
	}
	m.Samples[gpu].NVLinks = api.Some(links)
}

func (m *machine) status() api.Health { return Status(m.findings, m.Snapshot, nil) }

// expect compares the verdict, the reason for an unknown one, and each incident with its place and action.
func (m *machine) expect(want string) *machine {
	m.t.Helper()
	h := m.status()
	parts := []string{string(h.Verdict)}
	if h.Verdict == api.Unknown {
		parts[0] += " " + string(h.Reason)
	}
	add := func(place string, findings []api.Finding) {
		for _, f := range findings {
			parts = append(parts, fmt.Sprintf("%s %s %s", place, strings.Join(append([]string{f.Code}, f.Related...), "+"), f.Action))
		}
	}
	add("node", h.Findings)
	for _, g := range h.GPUs {
		add(fmt.Sprint(g.Index), g.Findings)
	}
	if got := strings.Join(parts, ", "); got != want {
		m.t.Fatalf("got  %s\nwant %s", got, want)
	}
	return m
}

func problem(code api.Reason) *api.Problem {
	return &api.Problem{Code: code, Message: "it is " + string(code)}
}
