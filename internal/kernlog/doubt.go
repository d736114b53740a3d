package kernlog

import (
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// The driver's message may be glued to another driver's unfinished line. But the kernel also
// quotes names that any user can choose, of files and processes. What comes before tells which it is.

// isQuoted recognises the name of a user's file, as at a segfault, or of a user's process.
func isQuoted(before, message string) bool {
	quote := strings.LastIndexByte(before, '\'')
	isInQuotes := quote > 0 && (before[quote-1] == ' ' || before[quote-1] == '=')
	isAtTrap := strings.Contains(before, "]: segfault at ") || strings.HasPrefix(before, "traps: ")
	return isInQuotes || isAtTrap || strings.HasSuffix(before, "(") || beginsWithProcess(message)
}

// mayIntroduceName is true of text that has a process id, a path or a quote in it.
func mayIntroduceName(before string) bool {
	return strings.ContainsAny(before, `[("'=/`) || mayIntroduceFile(before)
}

// mayIntroduceFile is for a saved log, where a prefix of unknown form may hold brackets and quotes too.
func mayIntroduceFile(before string) bool {
	return strings.Contains(before, " in ")
}

// beginsWithProcess recognises the name of a process that is made to look like the driver's message.
func beginsWithProcess(text string) bool {
	const longestName = 15
	if name, rest, ok := strings.Cut(text, "["); ok && len(name) <= longestName {
		if pid, _, ok := strings.Cut(rest, "]"); ok && pid != "" && consistsOf(pid, digits) {
			return true // as in "name[41]: segfault at 0 … in file"
		}
	}
	if end := strings.Index(text, " invoked oom-killer"); end >= 0 && end <= longestName {
		return true
	}
	// A name has room for an Xid or an SXid only if it leaves out the address.
	if strings.HasPrefix(text, driverTag) {
		_, heading, _ := strings.Cut(text, driverTag+"Xid (")
		return strings.HasPrefix(heading, "):")
	}
	_, heading, _ := strings.Cut(text, switchTag)
	place, number, _ := cutHeading(heading)
	return number.Valid && !identity.PCIPrefix(place).Valid
}

// doubt reports a message that cannot be trusted, if it would be an event.
func (p *parser) doubt(e *api.Event, before, message string) {
	const longestBefore = 256
	e.Kind = api.EventDoubtfulLine
	e.Message = before[max(0, len(before)-longestBefore):] + copyOf(message, maxMessageBytes)
	if _, ok := AtFaceValue(*e); ok {
		p.emit(e)
	}
}

// AtFaceValue returns the event that an [api.EventDoubtfulLine] would be, if it were believed.
func AtFaceValue(doubtful api.Event) (believed api.Event, ok bool) {
	p := newParser(func(e *api.Event) {
		believed = *e
		ok = true
	})
	if start := indexOfMessage(doubtful.Message); start >= 0 {
		p.message(&doubtful, doubtful.Message[start:])
		p.flush()
	} else {
		p.trace = traceFatal
		p.kernelLine(doubtful.Message, func() *api.Event { return &doubtful })
	}
	return believed, ok
}
