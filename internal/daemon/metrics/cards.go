package metrics

import (
	"slices"
	"strconv"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
)

// A card joins all that is known of one whole GPU.
type card struct {
	api.GPUHealth
	gpuState
	instances []gpuState
	xids      xidTally
	// getsXids is false if no Xid could reach the daemon, for then a count of 0 would be made up.
	getsXids bool
	tests    testTally
	labels   labels
}

// A gpuState is a card's or a MIG instance's part of the readings. Its sample is empty unless it says how things are now.
type gpuState struct {
	attributes api.GPU
	sample     api.Sample
	age        value
}

// cards also returns the findings that belong to none of them.
func (s State) cards() (cards []card, nodeFindings []api.Finding) {
	places := map[int][]int{}
	isListed := map[api.UUID]bool{}
	for i := range s.GPUs {
		places[s.GPUs[i].Index] = append(places[s.GPUs[i].Index], i)
	}
	for _, g := range s.Health.GPUs {
		c := card{GPUHealth: g}
		isListed[g.UUID] = true
		for _, i := range places[g.Index] {
			switch listed := &s.GPUs[i]; {
			case listed.ParentUUID == "" && (listed.UUID == g.UUID || listed.UUID == ""):
				c.gpuState = s.gpuAt(i)
			case listed.ParentUUID != "" && listed.ParentUUID == g.UUID:
				c.instances = append(c.instances, s.gpuAt(i))
			}
		}
		cards = append(cards, c)
	}
	nodeFindings = slices.Clone(s.Health.Findings)
	for _, id := range s.Inventory {
		if !isListed[id.UUID] {
			cards = append(cards, card{GPUHealth: s.healthOfUnlisted(id)})
			nodeFindings = slices.DeleteFunc(nodeFindings, func(f api.Finding) bool { return f.UUID == id.UUID })
		}
	}
	for i := range cards {
		c := &cards[i]
		c.labels = labels{"gpu", strconv.Itoa(c.Index), "uuid", string(c.UUID)}
		c.xids = s.Ledger.xidsOf(c.Identity)
		c.tests = s.Ledger.tests[c.UUID]
		c.getsXids = s.LogReadable || !slices.Contains(s.NoXidEvents, c.Index)
	}
	return cards, nodeFindings
}

func (s State) gpuAt(i int) gpuState {
	r := gpuState{attributes: s.GPUs[i]}
	sample := s.Samples[i]
	age := max(0, s.Time.Sub(sample.Time))
	// A card that has never answered has an empty sample, of the present time.
	hasAnswered := sample.Problem == nil || sample.MemoryFreeBytes.Valid || sample.TemperatureCelsius.Valid
	r.age = onlyIf(hasAnswered, api.Some(age.Round(time.Microsecond).Seconds()))
	if sample.Problem == nil && age <= health.FreshFor(s.PollInterval) {
		r.sample = sample
	}
	return r
}

// healthOfUnlisted judges a card that has gone from the driver's list, as all do in a pause.
// Health gives its findings to the node.
func (s State) healthOfUnlisted(id api.Identity) api.GPUHealth {
	g := api.GPUHealth{Identity: id, Outcome: api.Outcome{Verdict: api.Unknown, Reason: s.Health.Reason}}
	g.Findings = slices.DeleteFunc(slices.Clone(s.Health.Findings), func(f api.Finding) bool { return f.UUID != id.UUID })
	if o := health.OutcomeOf(g.Findings...); o.Verdict == api.Unhealthy {
		g.Outcome = o
	} else if s.Health.Verdict != api.Unknown {
		g.Reason = api.ReasonNoGPU // the node's reason is another card's
	}
	return g
}

func (p *page) addAttributes(c card) {
	g := c.attributes
	l := c.labels
	p.gauge("gpud_gpu_info", "Always 1, for a dead card too. The labels say what the card is.", one(),
		l.with("model", c.Name.Value, "pci", c.PCI.Value, "serial", c.Serial.Value, "vbios", c.VBIOS.Value, "driver_version", c.DriverVersion.Value))
	p.gauge("gpud_gpu_memory_bytes", "The size of the card's memory.", plain(g.MemoryBytes), l)
	p.gauge("gpud_gpu_pcie_max_generation", "The PCIe generation that card and slot can reach together.", plain(g.MaxPCIeGeneration), l)
	p.gauge("gpud_gpu_pcie_max_lanes", "The PCIe width that card and slot can reach together.", plain(g.MaxPCIeWidth), l)
	p.gauge("gpud_gpu_ecc_enabled", "1 if ECC is on.", boolean(g.ECC), l)
	p.gauge("gpud_gpu_mig_enabled", "1 if MIG is on.", boolean(g.MIG), l)
}

// addInstances uses names of its own, so that a sum over cards counts no memory twice.
func (p *page) addInstances(c card) {
	for _, r := range c.instances {
		g := r.attributes
		l := c.labels.with("mig_uuid", string(r.attributes.UUID))
		var gpuInstance, computeInstance string
		if ids := g.MIGInstance; ids != nil {
			gpuInstance, computeInstance = strconv.Itoa(ids.GPUInstanceID), strconv.Itoa(ids.ComputeInstanceID)
		}
		p.gauge("gpud_mig_info", "Always 1. The labels say what the MIG instance is.", one(),
			l.with("model", g.Name.Value, "gpu_instance", gpuInstance, "compute_instance", computeInstance))
		p.gauge("gpud_mig_memory_bytes", "The size of the MIG instance's memory.", plain(g.MemoryBytes), l)
		p.gauge("gpud_mig_memory_used_bytes", "The MIG instance's memory in use.", plain(r.sample.MemoryUsedBytes), l)
		p.gauge("gpud_mig_memory_free_bytes", "The MIG instance's free memory.", plain(r.sample.MemoryFreeBytes), l)
	}
}
