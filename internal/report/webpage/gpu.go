package webpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/report"
)

type gpu struct {
	report.Card
	ID, Label string
	IsOpen    bool
	Facts     []fact
	Checks    []check
	Tally     string
	Map       *smMap
	Bars      []bar
	Charts    []chart
	Events    eventList
}

type check struct {
	api.Check
	Took string
	More []string
}

func (p *page) addGPUs(cards []report.Card) {
	for i := range cards {
		c := &cards[i]
		g := &gpu{Card: *c, ID: fmt.Sprint("gpu-", i), Label: format.Label(c.Identity), Facts: identityFacts(c.GPU)}
		g.Facts = append(g.Facts, readingFacts(p.ReadingsOf(c.UUID))...)
		if c.Selftest == nil && c.Burn == nil {
			g.Facts = append(g.Facts, lastTest(c, p.Events))
		}
		g.Events = eventsOf(c, p.Events)
		g.addTests()
		p.GPUs = append(p.GPUs, g)
	}
	p.Details = slices.Clone(p.GPUs)
	order := []string{"bad", "unsure", "warn", "good"}
	slices.SortStableFunc(p.Details, func(a, b *gpu) int {
		return slices.Index(order, tone(a.Verdict)) - slices.Index(order, tone(b.Verdict))
	})
	const mostOpen = 8
	for i, g := range p.Details {
		g.IsOpen = i == 0 || i < mostOpen && g.Verdict != api.Healthy
	}
}

func identityFacts(g api.GPU) []fact {
	text := func(label, key string, value api.Optional[string]) fact {
		if !value.Valid {
			return fact{Label: label, Value: whyMissing(g.Unavailable[key]), IsGap: true}
		}
		return fact{Label: label, Value: value.Value, IsCode: true}
	}
	facts := []fact{
		text("UUID", "uuid", api.Optional[string]{Value: string(g.UUID), Valid: g.UUID != ""}),
		text("Serial", "serial", g.Serial), text("PCI", "pci", g.PCI), text("VBIOS", "vbios", g.VBIOS), text("Driver", "driver_version", g.DriverVersion),
	}
	// A saved test has none of these, so they are shown only where they were asked for.
	add := func(label, key string, has bool, value string) {
		why, wasAsked := g.Unavailable[key]
		if has {
			facts = append(facts, fact{Label: label, Value: value})
		} else if wasAsked {
			facts = append(facts, fact{Label: label, Value: whyMissing(why), IsGap: true})
		}
	}
	add("Part of", "", g.ParentUUID != "", string(g.ParentUUID))
	add("Part number", "part_number", g.PartNumber.Valid, g.PartNumber.Value)
	add("Module", "module_id", g.ModuleID.Valid, fmt.Sprint(g.ModuleID.Value))
	add("InfoROM version", "inforom_version", g.InfoROMVersion.Valid, g.InfoROMVersion.Value)
	add("CUDA", "cuda_version", g.CUDAVersion.Valid, g.CUDAVersion.Value)
	add("Capability", "compute_capability", g.ComputeCapability.Valid, g.ComputeCapability.Value)
	add("SMs", "sm_count", g.SMCount.Valid, fmt.Sprint(g.SMCount.Value))
	add("Memory", "memory_bytes", g.MemoryBytes.Valid, format.Bytes(g.MemoryBytes.Value))
	add("ECC", "ecc", g.ECC.Valid, map[bool]string{true: "on", false: "off"}[g.ECC.Value])
	add("PCIe at most", "max_pcie_generation", g.MaxPCIeGeneration.Valid && g.MaxPCIeWidth.Valid, fmt.Sprintf("Gen%d x%d", g.MaxPCIeGeneration.Value, g.MaxPCIeWidth.Value))
	return facts
}

func whyMissing(why api.Absence) string {
	switch why {
	case api.Unsupported:
		return "not supported by this card or driver"
	case api.Denied:
		return "denied to this user"
	case api.Failed:
		return "the reading failed"
	}
	return "not recorded"
}

func (g *gpu) addTests() {
	var tested []*api.GPUReport
	var all []api.Check
	for _, r := range []*api.GPUReport{g.Selftest, g.Burn} {
		if r == nil {
			continue
		}
		tested = append(tested, r)
		all = append(all, r.Checks...)
		for _, c := range r.Checks {
			g.Checks = append(g.Checks, check{c, span(c.DurationSeconds), checkDetails(c)})
		}
	}
	g.Tally = format.Tally(all)
	g.Map = mapOf(tested)
	if r := g.Selftest; r != nil && len(r.Checks) > 0 {
		g.Bars = barsOf(r)
	}
	if r := g.Burn; r != nil && len(r.Burn) > 0 {
		g.Charts = charts(r.Burn)
	}
}

// checkDetails gives what a repair needs from a check's fields.
func checkDetails(c api.Check) (lines []string) {
	if c.Intermittent {
		lines = append(lines, "Intermittent: it did not fail on a second try.")
	}
	var skipped []string
	for _, part := range c.Parts {
		if part.Status == api.Skip {
			skipped = append(skipped, part.Name)
		} else if part.Status != api.Pass {
			lines = append(lines, part.Name+": "+cmp.Or(part.Detail, string(part.Status)))
		}
	}
	if len(skipped) > 0 {
		lines = append(lines, "Skipped: "+strings.Join(skipped, ", "))
	}
	for _, word := range c.BadWords {
		lines = append(lines, fmt.Sprintf("Word at offset %#x: wrong in bit %s", word.OffsetBytes, format.Ranges(word.Bits)))
	}
	const most = 8
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more, in the JSON", len(lines)-most))
	}
	return lines
}
