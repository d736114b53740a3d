package health

import (
	"fmt"

	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/suite"
)

// isUnderLoad is true only of a card that has no reason to save power. One that draws a desktop may be half used in a low state.
func (c *card) isUnderLoad() bool {
	const minPercent, slowestState = 50, 2
	state := c.sample.PerformanceState // a brief sample has none
	return c.sample.UtilizationPercent.Value >= minPercent && state.Valid && state.Value <= slowestState
}

// checkPCIeLink judges a link only while its card is under load, since an idle one slows down.
func (e *evaluator) checkPCIeLink(c card) {
	s := &c.sample
	link := nvml.Link{Generation: s.PCIeGeneration.Value, Width: s.PCIeWidth.Value}
	best := nvml.Link{Generation: c.MaxPCIeGeneration.Value, Width: c.MaxPCIeWidth.Value}
	hasOtherWay := c.Integrated.Value || c.Virtual.Value || s.HostSharesMemory || len(s.C2CErrors.Value) > 0
	if link.Rate() == 0 || best.Rate() == 0 || hasOtherWay {
		return
	}
	slot := nvml.Link{Generation: s.SlotPCIeGeneration.Value, Width: s.SlotPCIeWidth.Value}
	evidence := ""
	if expected := link.Expected(best, slot); link.Rate() < expected.Rate() {
		evidence = fmt.Sprintf("the link stays at %v under load, where card and slot can do %v", link, expected)
	} else if slot.Width == 0 && link.Width < best.Width {
		if usual := e.usualWidth(c); link.Width < usual {
			evidence = fmt.Sprintf("the link stays at x%d under load, and is x%d on most cards of its model", link.Width, usual)
		}
	}
	o := c.reading("pcie_width", codePCIeLinkSlow, evidence != "" && c.isUnderLoad(), evidence)
	// At rest, only a link that is at its best ends a finding.
	if c.isUnderLoad() || link == best || !e.isReported(o) {
		e.observe(o)
	}
}

// usualWidth returns the width that most cards of this model have now, or 0.
func (e *evaluator) usualWidth(c card) int {
	var widths []int
	for _, peer := range e.sameModelAs(&c) {
		if peer.sample.PCIeWidth.Valid {
			widths = append(widths, peer.sample.PCIeWidth.Value)
		}
	}
	width, _ := suite.Majority(widths)
	return width
}
