package health

import (
	"fmt"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

const (
	// A link of 200 Gb/s has 12 wrong bits a minute at the highest rate that is allowed, and each may count several times.
	maxLinkErrorsPerMinute = 60
	// DCGM's limit.
	maxBitErrorRate = 1e-12
)

// checkNVLinkErrors holds nothing against a link that was training, which has errors by design.
func (e *evaluator) checkNVLinkErrors(c card, saved *cardState) {
	if c.MIG.Value {
		return
	}
	trained := later(e.settledAt(), saved.LinkCameUp)
	if counts := c.sample.NVLinkErrors; len(counts.Value) > 0 {
		limit := func(kind string) uint64 {
			if nvml.IsRoutineNVLinkError(kind) {
				return maxLinkErrorsPerMinute
			}
			return 0
		}
		e.observeRisesSince(trained, c.reading("nvlink_errors", codeNVLinkErrors, false, ""), countersByLink(counts.Value, limit)...)
	}

	if rates := c.sample.NVLinkBitErrorRates; len(rates.Value) > 0 {
		var high []string
		for _, worst := range rates.Value {
			if worst.Rate > maxBitErrorRate {
				high = append(high, fmt.Sprintf("link %d has a bit-error rate (%s) of %.1e; the limit is %g", worst.Link, worst.Kind, worst.Rate, maxBitErrorRate))
			}
		}
		o := c.reading("nvlink_bit_error_rates", codeBitErrorRate, high != nil, strings.Join(high, ". "))
		if !o.time.Before(e.settledAt()) {
			e.observe(o)
		}
	}
}

func (e *evaluator) checkC2CErrors(c card) {
	if counts := c.sample.C2CErrors; len(counts.Value) > 0 {
		counters := countersByLink(counts.Value, func(string) uint64 { return maxLinkErrorsPerMinute })
		e.observeRisesSince(e.settledAt(), c.reading("c2c_errors", codeC2CErrors, false, ""), counters...)
	}
}

func countersByLink(counts []api.ErrorCount, maxPerMinute func(kind string) uint64) (counters []counter) {
	for _, kind := range counts {
		for _, link := range kind.Links {
			counters = append(counters, counter{fmt.Sprintf("link %d: %s errors", link.Link, kind.Kind), link.Count, maxPerMinute(kind.Kind)})
		}
	}
	return counters
}

// checkPCIeErrors allows as many corrected errors of each kind as replays. A reset takes the link down, and may count some.
func (e *evaluator) checkPCIeErrors(c card) {
	if !c.sample.PCIeErrors.Valid {
		return
	}
	// DCGM's limit, for all links but the fastest.
	const minLimit = 16
	var fatal, others []counter
	for _, kind := range c.sample.PCIeErrors.Value {
		errors := counter{name: kind.Kind + " errors", value: kind.Count}
		switch kind.Kind {
		case nvml.PCIeReceiver:
			// A sound link may count these as it sleeps, wakes and changes speed. Those that harm a packet count as other kinds too.
		case nvml.PCIeFatal:
			fatal = append(fatal, errors)
		case nvml.PCIeNonFatal:
			others = append(others, errors)
		default:
			errors.maxPerMinute = max(minLimit, c.maxReplaysPerMinute())
			others = append(others, errors)
		}
	}
	e.observeRisesSince(e.state.Restarted, c.reading("pcie_errors", codePCIeLinkErrors, false, ""), others...)
	o := c.reading("pcie_errors", codePCIeLinkFatal, false, "")
	e.observeRisesSince(e.state.Restarted, o, fatal...)
	// The finding stands by itself. A burst that was remembered would let an acknowledgement accept the next error too.
	for _, errors := range fatal {
		key := o.key() + " " + errors.name
		if r, known := e.state.Rates[key]; known {
			e.state.Rates[key] = rate{Earlier: r.Earlier}
		}
	}
}
