package local

import (
	"time"

	"github.com/gpud/gpud/api"
)

// A gap names something that could hold a fault, and was not read. A status lists it as
// not watched, a run as not covered, and a choice of GPUs in a note.

// DaemonTimeout is how long the daemon is waited for. It answers from memory, so one that takes this long is stopped or stuck.
const DaemonTimeout = 3 * time.Second

// DaemonGap is that of a check beside a daemon that is stuck.
const DaemonGap = "the daemon's findings, since it did not answer"

// Gaps names the site's files that the check could not read.
func (c Check) Gaps() (gaps []string) {
	if err := c.Settings.Unread(); err != nil {
		gaps = append(gaps, "what the settings ask for: "+err.Error())
	}
	if err := c.Host.StoredErr; err != nil {
		gaps = append(gaps, "earlier findings, which cannot be read: "+err.Error())
	}
	return gaps
}

// LogGap names the kernel log, if whoever made the status could not read it.
func LogGap(h api.Health) []string {
	if h.KernelLogError == "" {
		return nil
	}
	return []string{"faults in the kernel log (" + h.KernelLogError + ")"}
}

// GapNotes makes gaps into the notes of a choice of GPUs.
func GapNotes(gaps []string) (notes []string) {
	for _, gap := range gaps {
		notes = append(notes, "Not taken into account: "+gap+".")
	}
	return notes
}

// UnwatchedLog is a status's line for a kernel log that cannot be read.
func UnwatchedLog(err error) string {
	return "the kernel log: " + err.Error()
}
