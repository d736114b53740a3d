package kernlog

import (
	"strconv"
	"strings"
	"time"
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

// beginsAsDrivers reports whether a message of the kernel's is the driver's own. The kernel also
// quotes the names of files, and starts some lines with that of a process, which any user can choose.
func beginsAsDrivers(text string) bool {
	device, _, isSXid := strings.Cut(text, switchTag)
	isSwitchs := isSXid && (device == "" || strings.TrimRight(device, digits+": ") == "nvidia-nvswitch")
	return (isSwitchs || strings.HasPrefix(text, driverTag)) && !beginsWithProcess(text)
}

// beginsWithProcess recognises the name of a process that is made to look like the driver's message.
func beginsWithProcess(text string) bool {
	const longestName = 15
	if name, rest, ok := strings.Cut(text, "["); ok && len(name) <= longestName {
		if pid, _, ok := strings.Cut(rest, "]"); ok && pid != "" && consistsOf(pid, digits) {
			return true // as in "name[41]: segfault at 0 … in file"
		}
	}
	// A name has room for an Xid or an SXid only if it leaves out the address.
	if strings.HasPrefix(text, driverTag) {
		_, heading, _ := strings.Cut(text, driverTag+"Xid (")
		return strings.HasPrefix(heading, "):")
	}
	_, heading, _ := strings.Cut(text, switchTag)
	place, number, _ := cutHeading(heading)
	return number.Valid && !PCIPrefix(place).Valid
}
