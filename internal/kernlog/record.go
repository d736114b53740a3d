package kernlog

import (
	"strconv"
	"strings"
	"time"

	"github.com/gpud/gpud/internal/identity"
)

// firstUserPriority is where facility 0 ends. No program can write a lower one.
const firstUserPriority = 8

// A record is a line of /dev/kmsg: "priority,sequence,microseconds,flags;text".
type record struct {
	priority, sequence uint64
	uptime             time.Duration
	text               string
}

func parseRecord(line string) (r record, ok bool) {
	header, text, ok := strings.Cut(line, ";")
	var numbers [3]uint64
	for i := 0; i < len(numbers) && ok; i++ {
		var field string
		var err error
		field, header, _ = strings.Cut(header, ",")
		numbers[i], err = strconv.ParseUint(field, 10, 63)
		ok = err == nil
	}
	return record{numbers[0], numbers[1], time.Duration(numbers[2]) * time.Microsecond, text}, ok
}

// driversPart returns the driver's own message in one of the kernel's, or nothing. It may be glued to
// another driver's unfinished line. But the kernel also quotes names that any user can choose, of
// files and processes, and what it puts before those has a process id, a path or a quote in it.
func driversPart(text string) string {
	start := indexOfMessage(text)
	if start < 0 || strings.ContainsAny(text[:start], `[("'=/`) || isQuoted(text[:start], text[start:]) {
		return ""
	}
	return text[start:]
}

// isQuoted recognises the name of a user's file, as at a segfault, or of a user's process.
func isQuoted(before, message string) bool {
	return strings.Contains(before, " in ") || strings.HasSuffix(before, "(") || beginsWithProcess(message)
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
