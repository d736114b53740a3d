package kernlog

import (
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// The Xids that code tells apart.
const (
	xidException = 13
	xidPageFault = 31
	// xidStopped ends a job's fault, and often is the only one of its lines to name the process.
	xidStopped        = 43
	XidCleanup        = 45
	XidLost           = 79
	XidContained      = 94
	xidUncontained    = 95
	XidRecoveryAction = 154
)

// IsNVLinkXid reports whether an Xid is one of those whose line says if it is fatal.
func IsNVLinkXid(xid int) bool {
	return xid >= 144 && xid <= 150
}

// cutHeading reads "PCI:0000:3b:00 GPU-I:05): 94, ", with which Xids and SXids begin.
func cutHeading(text string) (place string, number api.Optional[int], rest string) {
	place, rest, _ = strings.Cut(text, "):")
	number, rest = cutNumber(strings.TrimLeft(rest, " "))
	if len(place) > 64 || number.Value == 0 || rest != "" && rest[0] != ',' {
		return "", api.Optional[int]{}, ""
	}
	return place, number, strings.TrimLeft(rest, ", ")
}

// parseXid reads what follows "Xid (".
func parseXid(e *api.Event, text string) bool {
	place, xid, text := cutHeading(text)
	if !xid.Valid {
		return false
	}
	address, instance := cutWord(place)
	e.Kind = api.EventXid
	e.Xid = xid
	e.PCIPrefix = identity.PCIPrefix(address)
	e.GPUInstanceID = numberAfter(instance, "GPU-I:")
	e.ComputeInstanceID = numberAfter(instance, "GPU-CI:")

	if rest, ok := strings.CutPrefix(text, "pid="); ok {
		if pid, _ := cutNumber(strings.TrimPrefix(rest, "'")); pid.Value > 0 {
			e.PID = pid
		}
		_, text, _ = strings.Cut(rest, ", ")
	}
	if rest, ok := strings.CutPrefix(text, "name="); ok {
		var name string
		name, text, ok = strings.Cut(rest, ", ")
		if !ok {
			name = strings.TrimSuffix(name, ",")
		}
		if name != "" && name != "<unknown>" {
			e.Process = api.Some(name)
		}
	}
	parseXidDetails(e, text)
	return true
}

// parseXidDetails reads from the end of the line. A comma in a process's name
// spills the rest of the name into the start of text, where it must decide nothing.
func parseXidDetails(e *api.Event, text string) {
	last := afterLast(text, ", ")
	switch xid := e.Xid.Value; {
	case xid == XidCleanup:
		e.CausedByXid = numberAfter(last, "caused by previous Xid ")
	case xid == XidContained, xid == xidUncontained:
		e.ResetRequired = strings.HasPrefix(last, "D-RST: ") && strings.HasSuffix(strings.TrimSuffix(text, last), "RST: Yes, ")
	case IsNVLinkXid(xid):
		_, rest := cutWord(last)
		if word, _ := cutWord(rest); word == "Fatal" || word == "Nonfatal" {
			e.Fatal = api.Some(word == "Fatal")
		}
		e.Link = numberAfter(rest, "Link ")
	case xid == XidRecoveryAction:
		_, rest, _ := strings.Cut(last, " to 0x")
		word, _ := cutWord(rest)
		if action, err := strconv.ParseUint(word, 16, 16); err == nil {
			e.RecoveryAction = api.Some(int(action))
		}
	}
}

// parseSXid reads what follows "SXid (". The lines that go on from an SXid's
// first repeat its heading, and are not events.
func parseSXid(e *api.Event, text string) (isEvent, ok bool) {
	place, sxid, text := cutHeading(text)
	if !sxid.Valid {
		return false, false
	}
	e.Kind = api.EventSXid
	e.SXid = sxid
	e.PCIPrefix = identity.PCIPrefix(place)
	e.Link = numberAfter(text, "Link ")
	if word, _, _ := strings.Cut(text, ","); word == "Fatal" || word == "Non-fatal" {
		e.Fatal = api.Some(word == "Fatal")
	}
	return !strings.HasPrefix(text, "Severity ") && !strings.HasPrefix(text, "Data {"), true
}
