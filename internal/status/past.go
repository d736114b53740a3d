package status

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/status/local"
)

// Past is what is known of a node's events and findings.
type Past struct {
	// Events has the whole history only if HasHistory is set. Otherwise it has what the kernel log has gained since.
	Events     []api.Event
	HasHistory bool
	// Findings has those that stand, and perhaps some that have been cleared.
	Findings []api.Finding
	GPUs     []api.Identity
	// Notes say what could not be read.
	Notes []string
}

// Past asks the daemon, or else reads the state directory and the kernel log. It never calls the driver, which may be what hangs.
func (s Source) Past(ctx context.Context, daemon *client.Client) Past {
	past, err := askForPast(ctx, daemon)
	if err == nil {
		return past
	}
	if OriginAfter(err) != Local {
		s.warn("going on without the daemon: " + err.Error())
	}
	check := local.Check{Settings: s.Settings, Host: s.readHost()}
	h := historyOf(check)
	past = Past{Events: h.Events(), HasHistory: h.StoredErr == nil, Findings: check.Host.Stored.Findings, GPUs: check.Host.Stored.Inventory}
	if err := check.Host.StoredErr; err != nil {
		past.Notes = append(past.Notes, "The stored findings cannot be read: "+err.Error()+".")
	}
	if h.StoredErr != nil && !errors.Is(h.StoredErr, fs.ErrPermission) {
		past.Notes = append(past.Notes, "The history cannot be read: "+h.StoredErr.Error()+".")
	}
	if h.LogErr != nil {
		past.Notes = append(past.Notes, "What the kernel has logged since the daemon last ran is left out: "+h.LogErr.Error())
	}
	return past
}

func askForPast(ctx context.Context, daemon *client.Client) (Past, error) {
	ctx, cancel := awake.WithTimeout(ctx, AnswerLimit)
	defer cancel()
	h, err := Remote(daemon).Health(ctx)
	if err != nil {
		return Past{}, err
	}
	all, err := daemon.Events(ctx, time.Time{})
	past := Past{Events: all.Events, HasHistory: true, Findings: health.AllFindings(h), Notes: h.Notes}
	for _, g := range h.GPUs {
		past.GPUs = append(past.GPUs, g.Identity)
	}
	if h.KernelLogError != "" {
		past.Notes = append(past.Notes, "The daemon cannot read the kernel log: "+h.KernelLogError)
	}
	return past, err
}
