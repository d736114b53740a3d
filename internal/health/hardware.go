package health

import (
	"fmt"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

const (
	// PCIe's bit error rate of 1e-12 allows a Gen5 x16 link 31 errors a minute.
	maxAERPerMinute = 32
	// A sound module corrects a few errors a day.
	maxDIMMErrorsPerMinute = 60
	// A storm of corrected errors that has been over for so long is an old count.
	stormOverAfter = 24 * time.Hour
)

// diagnoseHostEvent reads a line that the kernel itself wrote. The code is empty if it is no fault.
func diagnoseHostEvent(event api.Event) (code string, e entry) {
	code = string(event.Kind)
	if code == codeAERCorrectable && event.PerMinute <= maxAERPerMinute || code == codeMemoryCorrectable && event.PerMinute <= maxDIMMErrorsPerMinute {
		return "", e
	}
	e = ruleOf(code).entry
	if event.Component.Kind == api.ComponentPCIDevice {
		// It may be a disk's, so it drains no node.
		e.severity = warning
		e.action = inspect
		e.summary = strings.Replace(e.summary, "the GPU", "a device", 1)
		e.hint = "The log does not show whether a GPU or a network adapter is there. Run 'gpud status' or 'lspci -tv' on that machine."
	}
	return code, e
}

// LacksRate is true of correctable errors from a log that has no times.
func LacksRate(e api.Event) bool {
	return (e.Kind == api.EventPCIeCorrectable || e.Kind == api.EventHostMemoryCorrectable) && e.PerMinute == 0
}

// checkHardware judges the kernel's counts of PCIe and memory errors.
func (e *evaluator) checkHardware() {
	clearRecovered(e.findings, stamp(e.Time), func(f *api.Finding) bool {
		return f.Code == codeAERCorrectable && !isWithin(f.LastSeen, api.Some(e.Time), stormOverAfter)
	})
	if e.Hardware.Time.Before(e.StateTime) {
		return
	}
	for _, d := range e.Hardware.Devices {
		o := observation{component: adapterAt(d.Address), time: e.Hardware.Time}
		if d.IsGPU {
			c := cardAt(e.cards, d.Address)
			if c == nil {
				continue
			}
			o = observation{card: c.ref(), time: e.Hardware.Time}
		}
		e.checkFatalAER(o, d.Links)
		e.checkNonFatalAER(o, d.Links)
		e.checkCorrectableAER(o, d.Links)
	}
	for _, dimm := range e.Hardware.DIMMs {
		o := observation{code: codeMemoryCorrectable, component: api.Component{Kind: api.ComponentDIMM, Name: dimm.Name}, time: e.Hardware.Time}
		e.observeRates(o, counter{"ce_count", dimm.Correctable, maxDIMMErrorsPerMinute})
		o.code = codeMemoryUncorrectable
		if e.hasRisen(o, "ue_count", dimm.Uncorrectable) {
			o.evidence = fmt.Sprint("ue_count is ", dimm.Uncorrectable)
			e.raiseUnlessLogged(o)
		}
	}
}

// checkFatalAER only warns of a count that is there at the first reading, since the link has worked since.
func (e *evaluator) checkFatalAER(o observation, links []host.Link) {
	o.code = codeAERFatal
	if !e.hasBaseline(o) {
		o.entry = entry{warning, hardware, inspect, "", "a PCIe link had a fatal error earlier in this boot", hintSeating}
	}
	for _, l := range links {
		if !l.Fatal.Valid {
			continue
		}
		e.setBaseline(o)
		if e.hasRisen(o, l.Address, l.Fatal.Value) {
			o.evidence = fmt.Sprintf("aer_dev_fatal of %s is %d", l.Address, l.Fatal.Value)
			e.raiseUnlessLogged(o)
		}
	}
}

// checkNonFatalAER counts from the first reading after the boot is over. Sound machines have a few such errors as they start.
func (e *evaluator) checkNonFatalAER(o observation, links []host.Link) {
	if e.wasBooting(o.time) {
		return
	}
	o.code = codeAERNonFatal
	isFirst := !e.hasBaseline(o)
	for _, l := range links {
		if !l.NonFatal.Valid {
			continue
		}
		e.setBaseline(o)
		if e.hasRisen(o, l.Address, l.NonFatal.Value) && !isFirst {
			o.evidence = fmt.Sprintf("aer_dev_nonfatal of %s is %d", l.Address, l.NonFatal.Value)
			e.raiseUnlessLogged(o)
		}
	}
}

func (e *evaluator) checkCorrectableAER(o observation, links []host.Link) {
	var counters []counter
	for _, l := range links {
		if l.Correctable.Valid {
			counters = append(counters, counter{"aer_dev_correctable of " + l.Address, l.Correctable.Value, maxAERPerMinute})
		}
	}
	if counters == nil {
		return
	}
	o.code = codeAERCorrectable
	o = e.judgeRates(o, counters...)
	// Counts that are quiet end no finding. It may be the log's, of a burst too short for them.
	if f := e.latestOn(o.code, o.subject()); o.holds || f == nil || f.Cleared != nil {
		e.observe(o)
	}
}

// hasBaseline reports whether an observation's counts have been read before in this boot.
func (e *evaluator) hasBaseline(o observation) bool {
	_, isSet := e.state.Counts[o.key()]
	return isSet
}

func (e *evaluator) setBaseline(o observation) {
	e.state.Counts[o.key()] = 0
}

// hasRisen follows a count that starts at zero with each boot.
func (e *evaluator) hasRisen(o observation, name string, count uint64) bool {
	key := o.key() + " " + name
	earlier := e.state.Counts[key]
	if count != earlier {
		e.state.Counts[key] = count
	}
	return count > earlier
}

// raiseUnlessLogged does not bring back an error that the log reported first, and that has since been acknowledged.
func (e *evaluator) raiseUnlessLogged(o observation) {
	f := e.latestOn(o.code, o.subject())
	since := e.Hardware.EarlierTime
	if f == nil || f.Cleared == nil || since.IsZero() || !f.LastSeen.Value.After(since) {
		e.raise(o)
	}
}
