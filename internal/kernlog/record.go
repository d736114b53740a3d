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
