package metrics

import "github.com/gpud/gpud/api"

// findingLimit bounds the series of one card, and of the node. The worst findings come first.
const findingLimit = 32

var verdicts = []api.Verdict{api.Healthy, api.Degraded, api.Unknown, api.Unhealthy}

func (p *page) addNodeHealth(o api.Outcome, findings []api.Finding) {
	oneOf(p, "gpud_node_verdict", "1 for the node's verdict, and 0 for the others.", nil, "verdict", o.Verdict, verdicts...)
	p.gauge("gpud_node_reason", "1 while the node is not healthy. The labels say why.", onlyIf(o.Verdict != api.Healthy, one()), outcomeLabels(o))
	for _, f := range findings[:min(len(findings), findingLimit)] {
		p.gauge("gpud_node_finding", "1 while a finding stands that is of no known GPU.", one(), findingLabels(f).with("pci_prefix", f.PCIPrefix.Value))
		p.gauge("gpud_component_finding", "1 while a finding stands against a network port, a network adapter or a DIMM.", onlyIf(f.Component.Kind != "" && !f.PCIPrefix.Valid, one()),
			findingLabels(f).with("component_kind", string(f.Component.Kind), "component", f.Component.Name))
	}
}

func (p *page) addHealth(c card) {
	oneOf(p, "gpud_gpu_verdict", "1 for the card's verdict, and 0 for the others.", c.labels, "verdict", c.Verdict, verdicts...)
	p.gauge("gpud_gpu_reason", "1 while the card is not healthy. The labels say why.", onlyIf(c.Verdict != api.Healthy, one()), c.labels.with(outcomeLabels(c.Outcome)...))
	for _, f := range c.Findings[:min(len(c.Findings), findingLimit)] {
		p.gauge("gpud_gpu_finding", "1 while a finding stands against the card.", one(), c.labels.with(findingLabels(f)...))
	}
}

func outcomeLabels(o api.Outcome) labels {
	return labels{"verdict", string(o.Verdict), "reason", string(o.Reason)}
}

func findingLabels(f api.Finding) labels {
	return labels{"code", f.Code, "severity", string(f.Severity), "fault", string(f.Fault), "action", string(f.Action)}
}
