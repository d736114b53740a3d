package daemon

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
)

// A sight is the latest view, with the rest of what makes a look.
type sight struct {
	view sensor.View
	// since is when the node came into the view's state.
	since time.Time
	// Reading the whole PCI bus costs more than a sample does, so it is not done for each.
	surroundings health.Look
	surveyed     time.Time

	freshTried   bool
	freshProblem *api.Problem
}

func (s *sight) see(view sensor.View) {
	was := s.view
	if s.view = view; errcode.Of(was.Problem) != errcode.Of(view.Problem) {
		s.since = time.Now()
	}
	if was.Revision != view.Revision || was.Problem != view.Problem {
		s.surveyed = time.Time{}
	}
	// A watch begins with fresh processes for both NVML and CUDA.
	if view.Problem == nil && (was.Problem != nil || was.CUDAProblem != view.CUDAProblem) {
		s.freshTried, s.freshProblem = true, view.CUDAProblem
	}
}

func (s *sight) look(settings *config.Settings, silenceLimit time.Duration) health.Look {
	if time.Since(s.surveyed) > time.Minute {
		// With no descriptors left, all of it reads as empty, which would look like a card's return.
		if now := status.Surroundings(); now.BootID != "" || s.surroundings.BootID == "" {
			s.surroundings, s.surveyed = now, time.Now()
		}
	}
	l := status.WithView(s.surroundings, s.view, settings)
	l.Time, l.FreshTried, l.FreshProblem = time.Now(), s.freshTried, s.freshProblem
	if l.Uptime > 0 && !s.surveyed.IsZero() {
		l.Uptime += time.Since(s.surveyed)
	}
	isHeard := func(x api.Sample) bool { return x.Problem != nil || l.Time.Sub(x.Time) < silenceLimit+l.PollInterval }
	if time.Since(s.since) > silenceLimit && (l.Problem == errStarting || l.Problem == nil && !slices.ContainsFunc(l.Samples, isHeard)) {
		l.Problem = &api.Problem{Code: api.ReasonDriverHung, Message: fmt.Sprintf(
			"the driver has not answered for over %v. See 'dmesg'; a reboot may be needed.", silenceLimit)}
	}
	return l
}
