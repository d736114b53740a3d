package health

import (
	"fmt"
	"math/bits"
	"slices"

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
func (e *evaluator) checkLinks(c card, saved *cardState) {
	e.checkNVLinks(c, saved)
	e.checkFlaps(c, saved)
	e.checkNVLinkErrors(c, saved)
	e.checkFabric(c)
	e.checkFabricHealth(c)
	e.checkC2CErrors(c)
	e.checkPCIeErrors(c)
	e.checkPCIeLink(c)
}

// checkNVLinks does not count a link that was never up, unless something says it should be.
func (e *evaluator) checkNVLinks(c card, saved *cardState) {
	if c.MIG.Value { // MIG mode turns the links off
		saved.LinksUp = 0
		e.observe(c.reading("nvlinks", codeNVLinkDown, false, ""))
		return
	}
	if !c.sample.NVLinks.Valid {
		return
	}
	active := c.activeLinks()
	saved.LinksUp |= active
	var wentDown []int
	for set := saved.LinksUp &^ active; set != 0; set &= set - 1 {
		wentDown = append(wentDown, bits.TrailingZeros64(set))
	}
	evidence := ""
	switch count, usual := bits.OnesCount64(active), e.usualLinks(c); {
	case wentDown != nil:
		evidence = "was active, and is not: link " + format.Ranges(wentDown)
	case count < e.ExpectNVLinks:
		evidence = fmt.Sprintf("%d links are active, of the %d expected", count, e.ExpectNVLinks)
	case count < usual:
		evidence = fmt.Sprintf("%d links are active, and %d on most cards of its model", count, usual)
	}
	if evidence != "" && e.isSettling() && (wentDown == nil || active == 0) {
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
	for _, peer := range e.sameModelAs(&c) {
		if peer.sample.NVLinks.Valid && !peer.MIG.Value {
			counts = append(counts, bits.OnesCount64(peer.activeLinks()))
		}
	}
	e.usual[c.Name], _ = suite.Majority(counts)
	return e.usual[c.Name]
}
