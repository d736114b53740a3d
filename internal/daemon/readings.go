package daemon

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/status/local"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
)

// readings holds the sensor's latest readings, with the state of the host and of the driver.
type readings struct {
	latest sensor.Readings
	// since is when the node came into the readings' state.
	since time.Time
	// Reading the whole PCI bus costs more than a sample does, so it is not done for each.
	hostState health.Snapshot
	hostRead  time.Time

	// host is never nil. Only [tracker.watchHost] changes it, and takes no lock.
	host atomic.Pointer[hostReadings]

	seen      []api.UUID
	stateTime time.Time

	driverChecked bool
	driverProblem *api.Problem
}

func (s *readings) update(readings sensor.Readings) {
	was := s.latest
	s.latest = readings
	if errcode.Of(was.Problem) != errcode.Of(readings.Problem) {
		s.since = time.Now()
	}
	if was.Revision != readings.Revision || was.Problem != readings.Problem {
		s.hostRead = time.Time{}
		for _, g := range s.latest.GPUs {
			if g.UUID != "" && g.ParentUUID == "" && !slices.Contains(s.seen, g.UUID) {
				s.seen = append(s.seen, g.UUID)
			}
		}
	}
	// A watch begins with fresh processes for both NVML and CUDA.
	if readings.Problem == nil && (was.Problem != nil || was.CUDAProblem != readings.CUDAProblem) {
		s.driverChecked = true
		s.driverProblem = readings.CUDAProblem
	}
}

func (s *readings) snapshot(settings *config.Settings, allowed limits.Limits) health.Snapshot {
	if time.Since(s.hostRead) > time.Minute {
		// With no descriptors left, all of it reads as empty, which would look like a card's return.
		if now := local.HostSnapshot(); now.BootID != "" || s.hostState.BootID == "" {
			s.hostState = now
			s.hostRead = time.Now()
		}
	}
	snapshot := status.WithReadings(s.hostState, s.latest, settings)
	snapshot.Time = time.Now()
	snapshot.Seen = s.seen
	sysfs := s.host.Load()
	snapshot.Hardware = sysfs.hardware
	snapshot.Network = sysfs.network
	snapshot.StateTime = s.stateTime
	snapshot.DriverChecked = s.driverChecked
	snapshot.DriverProblem = s.driverProblem
	if snapshot.Uptime > 0 && !s.hostRead.IsZero() {
		snapshot.Uptime += time.Since(s.hostRead)
	}
	for _, sample := range snapshot.Samples {
		if sample.Problem == nil {
			snapshot.Suspended = max(snapshot.Suspended, awake.Stopped(sample.Time))
		}
	}
	silenceLimit := allowed.Silence
	advice := "See 'dmesg'; a reboot may be needed."
	if snapshot.Problem == errStarting {
		silenceLimit += allowed.Start
		advice = worker.SlowStartAdvice
	}
	isRecent := func(x api.Sample) bool {
		return x.Problem != nil || awake.Since(x.Time) < silenceLimit+snapshot.PollInterval
	}
	if awake.Since(s.since) > silenceLimit && (snapshot.Problem == errStarting || snapshot.Problem == nil && !slices.ContainsFunc(snapshot.Samples, isRecent)) {
		snapshot.Problem = &api.Problem{Code: api.ReasonDriverHung, Message: fmt.Sprintf(
			"the driver has not answered for over %v. %s", silenceLimit, advice)}
	}
	return snapshot
}
