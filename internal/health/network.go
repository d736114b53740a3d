package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/suite"
)

// portLimits holds how far each counter may rise in a minute. Those of errors that the far end or a job may cause are only exported.
var portLimits = [...]struct {
	name         string
	maxPerMinute uint64
}{
	{"local_link_integrity_errors", 0}, {"excessive_buffer_overrun_errors", 0}, {"link_error_recovery", 5}, {"symbol_error", 10},
	{"port_rcv_errors", 600}, {"rx_crc_errors", 600}, {"roce_slow_restart", 600}, {"port_xmit_discards", 6000},
	{"rx_drops", 100},
}

// A portState is kept of each port that has been up in this boot. Its lists are replaced, never changed.
type portState struct {
	Name   string `json:"name"`
	IsDown bool   `json:"down,omitempty"`
	// Seen and Counted hold the latest times that it went down, by its state and by its counter. Each can miss some.
	Seen    downTimes  `json:"seen_downs,omitempty"`
	Counted downTimes  `json:"counted_downs,omitempty"`
	Downs   timedValue `json:"downs,omitzero"`
}

// isOfNetwork is true of a fault that only work across nodes would meet.
func isOfNetwork(f api.Finding) bool {
	return f.Component.Kind == api.ComponentNetworkPort || f.Component.Kind == api.ComponentNetworkAdapter || f.Code == codeTooFewPorts
}

// checkNetwork waits until the boot is over: ports go up and down while a fabric starts.
func (e *evaluator) checkNetwork() {
	if e.Network.Time.IsZero() || e.Network.Time.Before(e.StateTime) || e.justBooted() {
		return
	}
	for _, p := range e.Network.Ports {
		if !p.Virtual {
			e.checkPort(p)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(e.state.Ports)) {
		if !slices.ContainsFunc(e.Network.Ports, func(p host.NetworkPort) bool { return p.ID == id }) {
			e.checkUnlistedPort(id)
		}
	}
	e.checkPortCount()
}

func (e *evaluator) onPort(name, code string, holds bool, evidence string) observation {
	return observation{code: code, component: api.Component{Kind: api.ComponentNetworkPort, Name: name}, holds: holds, time: e.Network.Time, evidence: evidence}
}

func (e *evaluator) checkPort(p host.NetworkPort) {
	saved, wasUp := e.state.Ports[p.ID]
	if !wasUp && !p.Active {
		return // it has no cable
	}
	if wasUp && saved.Name != p.Name {
		e.endPortFindings(saved.Name)
	}
	saved.Name = p.Name
	e.observe(e.onPort(p.Name, codePortDown, !p.Active, "was active, and is "+p.State))
	e.checkPortFlaps(p, &saved)
	e.state.Ports[p.ID] = saved

	usual := e.usualRate(p)
	if p.BitsPerSecond > 0 || !p.Active {
		evidence := fmt.Sprintf("it runs at %g Gb/s, and most of its model at %g", p.BitsPerSecond/1e9, usual/1e9)
		e.observe(e.onPort(p.Name, codePortSlow, p.Active && p.BitsPerSecond < suite.SiblingFraction*usual, evidence))
	}

	var counters []counter
	for _, limit := range portLimits {
		if value, isRead := p.Counters[limit.name]; isRead {
			counters = append(counters, counter{limit.name, value, limit.maxPerMinute})
		}
	}
	// A single check reads no counter, and must still let a burst that the daemon saw expire.
	o := e.onPort(p.Name, codePortErrors, false, "")
	if counters != nil {
		o.time = p.Counted
		e.observeRates(o, counters...)
	} else if f := e.latestOn(o.code, o.subject()); f != nil && !isWithin(f.LastSeen, api.Some(o.time), burstExpiry) {
		e.observe(o)
	}
}

// usualRate is that of most active ports of the same model, or 0.
func (e *evaluator) usualRate(p host.NetworkPort) float64 {
	var rates []float64
	for _, other := range e.Network.Ports {
		// EFA's adapters name no model, and are all alike.
		if other.Kind == p.Kind && other.Model == p.Model && (p.Model != "" || p.Kind == host.EFA) && other.BitsPerSecond > 0 {
			rates = append(rates, other.BitsPerSecond)
		}
	}
	usual, _ := suite.Majority(rates)
	return usual
}

func (e *evaluator) checkPortFlaps(p host.NetworkPort, saved *portState) {
	now := e.Network.Time.UTC()
	var seen, counted uint64
	if !p.Active && !saved.IsDown {
		seen = 1
	}
	saved.IsDown = !p.Active
	downs, isRead := p.Counters["link_downed"]
	if carrier, hasCarrier := p.Counters["carrier_down_count"]; hasCarrier {
		downs, isRead = carrier, true
	}
	if age := timeBetween(now, saved.Downs.Time); isRead && (downs != saved.Downs.Value || age > flapWindow/4) {
		if downs > saved.Downs.Value && age <= flapWindow {
			counted = downs - saved.Downs.Value
		}
		saved.Downs = timedValue{downs, now}
	}
	saved.Seen = saved.Seen.after(seen, now)
	saved.Counted = saved.Counted.after(counted, now)

	evidence := ""
	for _, times := range []downTimes{saved.Counted, saved.Seen} {
		if times.isFlapping() {
			evidence = fmt.Sprintf("went down %d times or more within an hour, last at %s", downsOfFlap, times[downsOfFlap-1].Format(time.RFC3339))
		}
	}
	e.observe(e.onPort(p.Name, codePortFlapping, evidence != "", evidence))
}

// checkUnlistedPort tells a port that is gone from one that is no longer watched, and from one that could not be read.
func (e *evaluator) checkUnlistedPort(id string) {
	name := e.state.Ports[id].Name
	i := slices.IndexFunc(e.Network.Adapters, func(a host.Adapter) bool { return strings.HasPrefix(id, a.ID()+"/") })
	adapterName, _, _ := strings.Cut(name, "/")
	adapterID, _, _ := strings.Cut(id, "/")
	switch {
	case e.Confined:
		// A container may be shown only some.
	case e.Hardware.Ignored.Has(name, adapterName, adapterID), i >= 0 && !e.Network.Adapters[i].IsRead():
		e.endPortFindings(name)
		delete(e.state.Ports, id)
	case i < 0:
		e.observe(e.onPort(name, codePortDown, true, "was active, and its adapter is gone"))
	}
}

func (e *evaluator) endPortFindings(name string) {
	for _, code := range []string{codePortDown, codePortSlow, codePortFlapping, codePortErrors} {
		o := e.onPort(name, code, false, "")
		e.endOn(code, o.subject())
		delete(e.state.Conditions, o.key())
	}
}

func (e *evaluator) checkPortCount() {
	active := 0
	for _, p := range e.Network.Ports {
		if p.Active {
			active++
		}
	}
	isTooFew := active < e.ExpectNetworkPorts
	if isTooFew && (e.Confined || active+e.Network.Unread >= e.ExpectNetworkPorts) {
		return
	}
	evidence := fmt.Sprintf("found %s of the %d expected", format.Count(active, "active port"), e.ExpectNetworkPorts)
	e.observe(observation{code: codeTooFewPorts, holds: isTooFew, time: e.Network.Time, evidence: evidence})
}
