package health

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// A Look is all that is known of the node at one moment. What is left zero raises no finding.
type Look struct {
	// Where Time and the samples' times have monotonic readings, a jump of the clock changes no age or rate.
	Time time.Time
	// GPUs and Samples are a view's, MIG instances included: one sample for each GPU, in the same order.
	GPUs    []api.GPU
	Samples []api.Sample
	// PollInterval says how old a sample may be.
	PollInterval time.Duration
	// Problem is set if the whole node cannot be read, as while the daemon starts or is paused.
	Problem *api.Problem
	// FreshTried is set once a new process has tried to start NVML and CUDA.
	// FreshProblem is what the latest met: it shows a library that changed on disk, and error 802.
	FreshTried   bool
	FreshProblem *api.Problem

	// These come from the functions of the same names in package host.
	PCIDevices []host.PCIDevice
	Confined   bool
	LockedOut  bool
	Uptime     time.Duration
	BootID     string

	// Inventory is what [NextInventory] last returned.
	Inventory []api.Identity
	// ExpectGPUs counts whole cards. ExpectNVLinks counts the active links of each.
	ExpectGPUs, ExpectNVLinks int
}

// AfterLook returns the findings, standing and cleared, and the memory, as they are
// after a look. It changes neither argument, and the zero Memory serves for a first look.
//
// Give it every view, those of a pause too, and give [AfterEvent] the log's backlog first.
// While nothing happens its results equal its arguments but for once a minute, so
// they need saving only when they differ. The same look twice counts once.
func AfterLook(findings []api.Finding, memory Memory, look Look) ([]api.Finding, Memory) {
	j := judge{
		Look: look, cards: look.cards(), findings: slices.Clone(findings), memory: memory.forBoot(look.BootID), usual: map[api.Optional[string]]int{},
	}
	j.notePause()
	for _, c := range j.cards {
		if c.isNamed() {
			j.judgeCard(c)
		}
	}
	j.judgePresence()
	j.judgeNode()
	j.noteCounts()
	return j.findings, j.memory
}

// A judge works through one look.
type judge struct {
	Look
	cards    []card
	findings []api.Finding
	memory   Memory
	// usual holds what usualLinks has found, by model.
	usual map[api.Optional[string]]int
}

func (j *judge) judgeCard(c card) {
	if !j.isFresh(c) {
		j.judgeProblem(c)
		return
	}
	m := j.memory.Cards[c.UUID]
	j.noticeReset(c, &m)
	j.judgeProblem(c)
	j.judgeRepairs(c)
	j.judgeUse(c)
	j.judgeCounters(c, &m)
	j.judgeClocks(c)
	j.judgeNVLinks(c, &m)
	j.memory.Cards[c.UUID] = m
}

// isFresh reports whether a card's sample says how it is now.
func (l *Look) isFresh(c card) bool {
	return l.Problem == nil && c.Problem == nil && c.UUID != "" && l.Time.Sub(c.sample.Time) <= FreshFor(l.PollInterval)
}

// FreshFor is the age up to which a sample is trusted.
func FreshFor(pollInterval time.Duration) time.Duration {
	// A call is given 20 s before it counts as hung.
	const patience = 30 * time.Second
	return patience + 2*pollInterval
}

func (l *Look) justBooted() bool {
	return l.Uptime > 0 && l.Uptime < host.StartupGrace
}

func is(p *api.Problem, reasons ...api.Reason) bool {
	return p != nil && slices.Contains(reasons, p.Code)
}
