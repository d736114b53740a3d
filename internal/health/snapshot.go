package health

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// A Snapshot is all that is known of the node at one moment. What is left zero raises no finding.
type Snapshot struct {
	// Where Time and the samples' times have monotonic readings, a jump of the clock changes no age or rate.
	Time time.Time
	// GPUs and Samples are the sensor's, MIG instances included: one sample for each GPU, in the same order.
	GPUs    []api.GPU
	Samples []api.Sample
	// Later, in a single check, is a second reading a moment after Samples. A slowdown that is in both has lasted.
	Later []api.Sample
	// PollInterval says how old a sample may be.
	PollInterval time.Duration
	// Suspended is how long gpud has been stopped since the oldest sample. No card could be read meanwhile.
	Suspended time.Duration
	// StateTime is when the daemon last took its state from a command. Older samples would look like a change back.
	StateTime time.Time
	// IsOneShot marks a local check's snapshot. No other follows, so one reading must do to end a finding.
	IsOneShot bool
	// Problem is set if the whole node cannot be read, as while the daemon starts or is paused.
	Problem *api.Problem
	// DriverChecked is set once a new process has tried to start NVML and CUDA.
	// DriverProblem is what the latest met: it shows a library that changed on disk, and error 802.
	DriverChecked bool
	DriverProblem *api.Problem

	// These come from the functions of the same names in package host.
	PCIDevices []host.PCIDevice
	Confined   bool
	LockedOut  bool
	Uptime     time.Duration
	BootID     string

	Hardware host.Hardware
	Network  host.Network

	// Inventory is what [NextInventory] last returned.
	Inventory []api.Identity
	// Seen lists the cards that this very process has been shown. In a container or a job only those can
	// be missing, since the inventory may be of one that was given others.
	Seen []api.UUID
	// ExpectGPUs counts whole cards. ExpectNVLinks counts the active links of each.
	ExpectGPUs, ExpectNVLinks int
	ExpectNetworkPorts        int
	Overrides                 Overrides
}

// AfterSnapshot returns the findings, standing and cleared, and the state, as they are
// after a snapshot. It changes neither argument, and the zero State serves for a first snapshot.
//
// Give it all readings, those of a pause too, and give [AfterEvent] the log's backlog first.
// While nothing happens its results equal its arguments but for a few times a minute, so
// they need saving only when they differ. The same snapshot twice counts once.
func AfterSnapshot(findings []api.Finding, state State, snapshot Snapshot) ([]api.Finding, State) {
	snapshot.correctInventory(findings)
	e := evaluator{
		Snapshot: snapshot, cards: snapshot.cards(), findings: slices.Clone(findings), state: state.forBoot(snapshot.BootID), usual: map[api.Optional[string]]int{},
	}
	e.recordPause()
	e.placeFindings()
	for _, c := range e.cards {
		if c.isNamed() {
			e.checkCard(c)
		}
	}
	e.checkSettings()
	e.checkPresence()
	e.checkNode()
	e.checkHardware()
	e.checkNetwork()
	e.Overrides.ApplyToFindings(e.findings)
	placeAssertions(e.findings)
	e.recordCounts()
	return e.findings, e.state
}

// An evaluator applies the rules to one snapshot.
type evaluator struct {
	Snapshot
	cards    []card
	findings []api.Finding
	state    State
	// usual holds what usualLinks has found, by model.
	usual map[api.Optional[string]]int
}

func (e *evaluator) checkCard(c card) {
	if !e.isFresh(c) {
		e.checkProblem(c)
		return
	}
	if c.sample.Time.Before(e.StateTime) {
		return
	}
	saved := e.state.Cards[c.UUID]
	e.detectReset(c, &saved)
	e.checkProblem(c)
	e.checkRepairs(c)
	e.checkMIGInstances(c)
	e.checkUnownedMemory(c)
	e.checkOwnerGone(c)
	e.checkCounters(c, &saved)
	e.checkClocks(c)
	e.checkLockedClock(c)
	e.checkWear(c)
	e.checkLinks(c, &saved)
	e.state.Cards[c.UUID] = saved
}

// isFresh reports whether a card's sample says how it is now.
func (s *Snapshot) isFresh(c card) bool {
	return s.Problem == nil && c.Problem == nil && c.UUID != "" && s.isRecent(c.sample.Time)
}

func (s *Snapshot) isRecent(sampled time.Time) bool {
	return s.Time.Sub(sampled) <= FreshFor(s.PollInterval)+s.Suspended
}

// FreshFor is the age up to which a sample is trusted.
func FreshFor(pollInterval time.Duration) time.Duration {
	// A call is given 20 s before it counts as hung.
	const allowance = 30 * time.Second
	return allowance + 2*pollInterval
}

func hasCode(p *api.Problem, reasons ...api.Reason) bool {
	return p != nil && slices.Contains(reasons, p.Code)
}
