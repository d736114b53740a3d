// Package metrics turns what the daemon knows into Prometheus series. It reads no
// clock, file or device. docs/metrics.md lists the series, whose names and labels are released.
package metrics

import (
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// State is all that one scrape shows.
type State struct {
	Time         time.Time
	Version      string
	Daemon       api.DaemonState
	PollInterval time.Duration
	Health       api.Health
	// GPUs and Samples are the sensor's, MIG instances included: one sample for each GPU, in the same order.
	GPUs    []api.GPU
	Samples []api.Sample
	// Inventory holds the cards that the node should have, whether or not the driver lists them now.
	Inventory []api.Identity
	Ledger    Ledger
	// LogReadable is of the kernel log. NoXidEvents lists the indices of the cards whose Xids NVML does not report.
	LogReadable bool
	NoXidEvents []int
	Hardware    host.Hardware
	Network     host.Network
	// DCGM adds dcgm-exporter's series, which name the Host.
	DCGM bool
	Host string
}

// Text returns the series in the format that [ContentType] names.
func Text(s State) []byte {
	p := newPage()
	cards, nodeFindings := s.cards()
	p.addDaemon(s)
	p.addNodeHealth(s.Health.Outcome, nodeFindings)
	p.counter("gpud_node_sxids_total", "Errors of NVSwitches since the daemon started.", onlyIf(s.LogReadable, whole(s.Ledger.sxids)), nil)
	p.addHost(s.Hardware, s.Network)
	for _, c := range cards {
		p.addAttributes(c)
		p.addHealth(c)
		p.addXids(c)
		p.addSelftests(c)
		p.gauge("gpud_gpu_sample_age_seconds", "How long ago the card last answered.", c.age, c.labels)
		p.addSample(c)
		p.addInstances(c)
		p.addOwners(c)
		if s.DCGM {
			p.addDCGM(c, s.Host)
		}
	}
	return p.text()
}

func (p *page) addDaemon(s State) {
	p.gauge("gpud_build_info", "Always 1. The label names this build of gpud.", one(), labels{"version", s.Version})
	oneOf(p, "gpud_daemon_state", "1 for what the daemon is doing, and 0 for the other states.", nil,
		"state", s.Daemon, api.DaemonStarting, api.DaemonWatching, api.DaemonWaiting, api.DaemonPaused)
	p.gauge("gpud_poll_interval_seconds", "The time between samples.", api.Some(s.PollInterval.Seconds()), nil)
	p.gauge("gpud_kernel_log_readable", "1 if the daemon can read the kernel log.", boolean(api.Some(s.LogReadable)), nil)
}
