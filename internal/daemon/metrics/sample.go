package metrics

import (
	"slices"
	"strconv"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/health"
)

func (p *page) addSample(c card) {
	readings := nvml.Readings()
	for i := range readings {
		isAbsent := readings[i].Key == "fabric_state" && health.HasNoFabric(c.sample, c.Findings)
		if readings[i].Metric != "" && !isAbsent {
			p.addReading(&readings[i], &c.sample, c.labels)
		}
	}
}

func (p *page) addReading(r *nvml.Reading, s *api.Sample, l labels) {
	if r.Kind != "" {
		l = l.with("kind", r.Kind)
	}
	switch {
	case r.Key == "throttling":
		p.addThrottling(r, s.Throttling, l)
	case r.Key == "nvlinks":
		for _, link := range s.NVLinks.Value {
			p.gauge(r.Metric, r.Help, truth(link.Active), l.with("link", strconv.Itoa(link.Link)))
		}
	case r.Key == "nvlink_bit_error_rates":
		for _, worst := range s.NVLinkBitErrorRates.Value {
			p.gauge(r.Metric, r.Help, api.Some(worst.Rate), l.with("kind", worst.Kind))
		}
	case r.Key == "nvlink_errors":
		p.addErrors(r, s.NVLinkErrors.Value, l)
		p.addErrorsByLink(s.NVLinkErrors.Value, l)
	case r.Key == "pcie_errors":
		p.addErrors(r, s.PCIeErrors.Value, l)
	case r.Key == "c2c_errors":
		p.addErrors(r, s.C2CErrors.Value, l)
	case r.IsCounter():
		p.counter(r.Metric, r.Help, inBaseUnit(r.Number(s), r.Unit), l)
	default:
		p.gauge(r.Metric, r.Help, inBaseUnit(r.Number(s), r.Unit), l)
	}
}

func (p *page) addErrors(r *nvml.Reading, counts []api.ErrorCount, l labels) {
	for _, c := range counts {
		p.counter(r.Metric, r.Help, api.Some(float64(c.Count)), l.with("kind", c.Kind))
	}
}

// addErrorsByLink leaves out the zeros, of which a node would have over a thousand.
func (p *page) addErrorsByLink(counts []api.ErrorCount, l labels) {
	for _, c := range counts {
		for _, link := range c.Links {
			p.counter("gpud_gpu_nvlink_errors_by_link_total", "Errors on one NVLink. The series begins with the first.",
				api.Some(float64(link.Count)), l.with("kind", c.Kind, "link", strconv.Itoa(link.Link)))
		}
	}
}

// addThrottling gives each reason a series, of 0 while it does not hold.
func (p *page) addThrottling(r *nvml.Reading, active api.Optional[[]string], l labels) {
	for _, reason := range nvml.ClockReasons {
		p.gauge(r.Metric, r.Help, onlyIf(active.Valid, truth(slices.Contains(active.Value, reason.Name))), l.with("reason", reason.Name))
	}
}

// inBaseUnit follows Prometheus's convention: ratios and hertz.
func inBaseUnit(v value, unit nvml.Unit) value {
	switch unit {
	case nvml.Percent, nvml.Activity:
		v.Value /= 100
	case nvml.Megahertz:
		v.Value *= 1e6
	}
	return v
}
