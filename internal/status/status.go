// Package status finds out how a node is: from the daemon or, where there is none or it
// is stuck, from a local check of NVML, the PCI bus, the kernel log and the state directory.
package status

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status/local"
	"github.com/gpud/gpud/internal/version"
)

// Origin says where an answer came from.
type Origin int

// The origins.
const (
	FromDaemon Origin = iota
	Local
	// LocalDaemonStuck is a local check beside a daemon that did not answer, and may know more.
	LocalDaemonStuck
)

// OriginAfter says where the answer must come from, given what a request to the daemon
// returned. A refusal is the daemon's answer, unless it says only that the daemon is overloaded.
func OriginAfter(err error) Origin {
	switch code := errcode.Of(err); {
	case code == api.ReasonNoDaemon:
		return Local
	case err != nil && (code == "" || code == api.ReasonOverLimit):
		return LocalDaemonStuck
	}
	return FromDaemon
}

// ErrDaemonStuck is why a status of the origin [LocalDaemonStuck] is unknown at best.
var ErrDaemonStuck = &api.Problem{
	Code: api.ReasonTimeout, Message: "the daemon did not answer, and may hold findings that a local check cannot see. Ask again, or restart it.",
}

// Status is a node's health, with where it came from.
type Status struct {
	api.Health
	Origin Origin
	// DaemonErr is what asking the daemon returned.
	DaemonErr error
	// keepErr is why a local check could not record a fault in the state directory.
	keepErr error
	// Samples holds those of a full local check, or of a watch.
	Samples []api.Sample
	// isKept is set if it has recorded something.
	isKept bool
	// localNode is the node's outcome by a local check, before a stuck daemon is counted in.
	localNode api.Outcome
	// localGaps names what a local check could not read.
	localGaps []string
}

// ForJobs returns the health that a job is judged by. A stuck daemon says nothing of the GPUs, and must not stop all work.
func (st Status) ForJobs() api.Health {
	h := st.Health
	if st.Origin == LocalDaemonStuck {
		h.Node = st.localNode
	}
	return h
}

// A Source is where every command gets its status, and where it records its results.
type Source struct {
	Daemon   Daemon
	Settings *config.Settings
	// SettingsErr is set if those could not be read, and so may name the wrong state directory.
	SettingsErr error
	// ForJob leaves the network ports unread, since no fault of theirs keeps a GPU from a job.
	ForJob bool
	// Warn, if set, is told of a result that was not recorded, and of findings that could not be read.
	Warn func(message string)
}

// Get returns the daemon's status, or else makes a full local check, which starts CUDA too.
func (s Source) Get(ctx context.Context) Status {
	st := s.ask(ctx)
	if st.Origin == FromDaemon {
		return st
	}
	check := s.fullCheck(ctx)
	confirmSlowdowns(ctx, &check)
	st.finishLocal(check)
	st.Samples = check.Readings.Samples
	Complete(&st.Health)
	return st
}

// finishLocal makes a status that is to be shown out of a local check.
func (st *Status) finishLocal(check local.Check) {
	st.useLocal(check)
	st.narrowIfConfined(check)
	if st.keepErr != nil {
		st.Notes = append(st.Notes, st.keepErr.Error())
	}
	st.NotWatched = append(st.NotWatched, "rates of errors, lasting slowdowns and the age of self-tests: they need the daemon ('gpud serve')")
}

func (s Source) fullCheck(ctx context.Context) local.Check {
	check := local.Check{Settings: s.Settings, DriverChecked: true}
	var beside sync.WaitGroup
	beside.Go(func() {
		check.Host = s.readHost()
		check.Network = s.readNetwork(ctx, check.Host.Snapshot.Hardware)
	})
	var devices []nvml.CUDADevice
	beside.Go(func() { devices, check.DriverProblem = sensor.CheckCUDA(ctx) })
	check.Readings = forCheck(Sample(ctx))
	beside.Wait()
	for i := range check.Readings.GPUs {
		nvml.AddCUDA(&check.Readings.GPUs[i], devices, api.Failed) // for the SM counts
	}
	return check
}

func (s Source) warn(message string) {
	if s.Warn != nil {
		s.Warn(message)
	}
}

// ask leaves Health empty unless the origin is the daemon.
func (s Source) ask(ctx context.Context) Status {
	ctx, cancel := awake.WithTimeout(ctx, AnswerLimit)
	defer cancel()
	h, err := s.Daemon.Health(ctx)
	switch {
	case err == nil:
		return Status{Health: h, Origin: FromDaemon}
	case OriginAfter(err) == Local:
		return Status{Origin: Local, DaemonErr: err}
	}
	return Status{Origin: LocalDaemonStuck, DaemonErr: err}
}

// useLocal replaces the health with a local check's, and keeps whatever findings the daemon gave.
// It records what is new, unless a daemon has answered, which will.
func (st *Status) useLocal(check local.Check) {
	daemons := health.AllFindings(st.Health)
	if st.Origin == FromDaemon {
		check.Host.StoredErr = nil // the daemon has given the stored findings
	}
	st.localGaps = check.Gaps()
	e := check.Evaluate()
	if st.Origin != FromDaemon {
		var err error
		e, st.isKept, err = keep(check, e)
		if err != nil {
			st.keepErr = errors.New("what was found is not kept, so later commands will not know of it: " + explainUnwritable(err))
		}
	}
	st.Health = check.Health(e)
	health.AddFindings(&st.Health, daemons)
	if st.Origin == LocalDaemonStuck {
		st.localNode = st.Node
		health.AddProblem(&st.Health, ErrDaemonStuck)
	} else {
		st.Origin = Local
	}
}

// narrowIfConfined takes the GPUs of a container or a job as chosen, since the settings count the whole machine's.
func (st *Status) narrowIfConfined(check local.Check) {
	if check.Host.Snapshot.Confined && len(st.GPUs) > 0 {
		health.ExcuseAbsences(&st.Health)
	}
}

// Complete adds what a status that is to be shown has besides verdicts: its heading, and who holds the GPUs now.
func Complete(h *api.Health) {
	h.Schema = 1
	h.Version = version.String()
	h.Host, _ = os.Hostname()
	h.Time = time.Now().UTC().Truncate(time.Millisecond)
	leases, err := lease.DirFromEnv().List()
	h.Leases = append([]api.Lease{}, leases...)
	if err != nil {
		h.NotWatched = append(h.NotWatched, "leases: "+err.Error())
	}
}

// Expect applies --expect-gpus.
func Expect(h *api.Health, cards int) {
	health.Expect(h, cards, time.Now(), host.Uptime())
}
