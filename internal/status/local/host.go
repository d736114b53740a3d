package local

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/status/history"
)

// Host is what a local check reads from /proc, /sys, the state directory and the kernel log.
type Host struct {
	Snapshot  health.Snapshot
	Stored    history.Summary
	StoredErr error
	// SettingsErr is set if the state directory is not known.
	SettingsErr error
	// Log holds what follows the stored cursor.
	Log    kernlog.Batch
	LogErr error
}

// ReadHost reads it all. An error in the settings may mean the wrong state directory, which is then left unread.
// forJob leaves out the counts that keep no GPU from a job.
func ReadHost(settings *config.Settings, settingsErr error, forJob bool) Host {
	h := Host{Snapshot: HostSnapshot(), SettingsErr: settingsErr}
	if forJob {
		h.Snapshot.Hardware = host.ReadHardwareBriefly(h.Snapshot.PCIDevices, settings.IgnoreDevices)
	} else {
		h.Snapshot.Hardware = ReadHardware(settings, h.Snapshot.PCIDevices)
	}
	h.Reload(settings)
	return h
}

// Reload reads the stored findings, and the log that follows them.
func (h *Host) Reload(settings *config.Settings) {
	var stored history.Summary
	h.StoredErr = h.SettingsErr
	if h.SettingsErr == nil {
		stored, h.StoredErr = history.Load(settings.StateDir.Path)
	}
	h.StartFrom(stored)
}

// StartFrom reads the log from where the stored findings end. If it has read from there before, it only adds what is new.
func (h *Host) StartFrom(stored history.Summary) {
	if stored.Cursor != h.Stored.Cursor || h.Log.Cursor == (kernlog.Cursor{}) {
		h.Log = kernlog.Batch{Cursor: stored.Cursor}
	}
	h.Stored = stored
	added, err := kernlog.ReadOnce(h.Log.Cursor)
	h.Log.Events = slices.Concat(h.Log.Events, added.Events)
	h.addJobFaults(added.JobFaults)
	h.Log.Cursor = added.Cursor
	h.Log.Overwritten += added.Overwritten
	h.LogErr = err
}

// HostSnapshot reads the part of a snapshot that comes from /sys and /proc.
func HostSnapshot() health.Snapshot {
	return health.Snapshot{PCIDevices: host.PCIDevices(), Confined: host.Confined(), LockedOut: host.LockedOut(), Uptime: host.Uptime(), BootID: host.BootID()}
}

// ReadHardware reads what the rules need of the host's links and memory.
func ReadHardware(settings *config.Settings, nvidia []host.PCIDevice) host.Hardware {
	return host.ReadHardware(nvidia, settings.IgnoreDevices, nil)
}

// HungCards returns by index the cards on which the daemon's sensor hangs.
func HungCards(daemons api.Health) map[int]*api.Problem {
	hung := map[int]*api.Problem{}
	for _, g := range daemons.GPUs {
		// A container may number the cards in its own way.
		if slices.ContainsFunc(g.Findings, health.IsHungInNVML) && !host.Confined() {
			hung[g.Index] = &api.Problem{Code: api.ReasonGPUHung, Message: "the daemon has found that the GPU hangs. See 'gpud status'."}
		}
	}
	return hung
}
