package health

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/suite"
)

func (c card) activeLinks() (set uint64) {
	for _, link := range nvml.ActiveLinks(c.sample.NVLinks.Value) {
		set |= 1 << link
	}
	return set
}

// checkLinks applies all the rules about a card's links.
func (e *evaluator) checkLinks(c card, m *cardState) {
	e.checkNVLinks(c, m)
	e.checkFlaps(c, m)
	e.checkNVLinkErrors(c, m)
	e.checkFabric(c)
	e.checkFabricHealth(c)
	e.checkC2CErrors(c)
	e.checkPCIeErrors(c)
	e.checkPCIeLink(c)
}

// checkNVLinks does not count a link that was never up, unless something says it should be.
func (e *evaluator) checkNVLinks(c card, m *cardState) {
	if c.MIG.Value { // MIG mode turns the links off
		m.LinksUp = 0
		e.observe(c.reading("nvlinks", codeNVLinkDown, false, ""))
		return
	}
	if !c.sample.NVLinks.Valid {
		return
	}
	active := c.activeLinks()
	m.LinksUp |= active
	var fallen []int
	for set := m.LinksUp &^ active; set != 0; set &= set - 1 {
		fallen = append(fallen, bits.TrailingZeros64(set))
	}
	evidence := ""
	switch count, usual := bits.OnesCount64(active), e.usualLinks(c); {
	case fallen != nil:
		evidence = "was active, and is not: link " + format.Ranges(fallen)
	case count < e.ExpectNVLinks:
		evidence = fmt.Sprintf("%d links are active, of the %d expected", count, e.ExpectNVLinks)
	case count < usual:
		evidence = fmt.Sprintf("%d links are active, and %d on most cards like it", count, usual)
	}
	if evidence != "" && e.isSettling() && (fallen == nil || active == 0) {
		return // they may still be training
	}
	e.observe(c.reading("nvlinks", codeNVLinkDown, evidence != "", evidence))
}

// usualLinks returns how many active links most cards of this model have, or 0.
func (e *evaluator) usualLinks(c card) int {
	isSwitched := c.sample.FabricState.Valid || slices.ContainsFunc(e.PCIDevices, func(d host.PCIDevice) bool { return d.Switch })
	if !isSwitched && c.activeLinks() == 0 {
		return 0 // it has no bridge
	}
	if links, known := e.usual[c.Name]; known {
		return links
	}
	var counts []int
	for _, peer := range e.likeOf(&c) {
		if peer.sample.NVLinks.Valid && !peer.MIG.Value {
			counts = append(counts, bits.OnesCount64(peer.activeLinks()))
		}
	}
	e.usual[c.Name], _ = suite.Majority(counts)
	return e.usual[c.Name]
}

// isSettling reports whether links and the fabric may still be coming up.
func (e *evaluator) isSettling() bool {
	return e.justBooted() || timeBetween(e.Time, e.state.Restarted) < host.StartupGrace
}

// outsideFabric is NVML's "not supported". A card that has no fabric gives it, and so may one that has dropped out.
const outsideFabric = 3

// checkFabric tells those two apart by whether a card of the same model has joined.
func (e *evaluator) checkFabric(c card) {
	if !c.sample.FabricStatus.Valid {
		return
	}
	isOutside := c.sample.FabricStatus.Value == outsideFabric && !c.MIG.Value // MIG mode turns the links off
	holds := isOutside && slices.ContainsFunc(e.likeOf(&c), func(peer *card) bool { return peer.sample.FabricStatus == api.Some(0) })
	e.observe(c.reading("fabric_status", codeFabricDegraded, holds, "fabric_status is 3, and 0 on a card of the same model"))
}

// HasNoFabric reports whether a card has a fabric state, and yet the rules hold that it has no fabric to join.
func HasNoFabric(sample api.Sample, findings []api.Finding) bool {
	return sample.FabricStatus == api.Some(outsideFabric) && !slices.ContainsFunc(findings, func(f api.Finding) bool {
		return f.Code == codeFabricDegraded || slices.Contains(f.Related, codeFabricDegraded)
	})
}

// AwaitsFabric reports whether a card has yet to join its fabric. Only CUDA can say whether that stops a job.
func AwaitsFabric(samples []api.Sample) bool {
	return slices.ContainsFunc(samples, func(s api.Sample) bool { return s.Problem == nil && awaitsFabric(s) })
}

func awaitsFabric(s api.Sample) bool {
	return s.FabricState.Valid && s.FabricState.Value != "completed"
}

// fabric says which card still waits for the fabric, and for which it has failed.
func (s *Snapshot) fabric(cards []card) (waiting, failed string) {
	for _, c := range cards {
		switch state, status := c.sample.FabricState, c.sample.FabricStatus.Value; {
		case !s.isFresh(c) || !state.Valid:
		case awaitsFabric(c.sample):
			waiting = fmt.Sprintf("gpu %d: fabric_state is %s", c.Index, state.Value)
		case status != 0 && status != outsideFabric:
			failed = fmt.Sprintf("gpu %d: fabric_status is %d", c.Index, status)
		}
	}
	return waiting, failed
}
