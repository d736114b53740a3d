package kernlog

import (
	"bytes"
	"encoding/binary"
	"sync"
)

// hardwareMarks holds a part of each line that [parser.hardwareLine] needs. None may be under 7 bytes.
var hardwareMarks = [...]string{
	"Bus Error", "ERR_FATAL", "[Hardware Error]", "EDAC MC", "Uncorrected hardware", "IO_PAGE_FAULT", "DMAR: [", "smmu-v3",
	"compromised", "unrecoverable", "Will cause a leak", "PCI bridge to", " class 0x", "nvidia 0",
}

const wordBytes = 4

// markWords is a hash set of the words that start at each mark's first four bytes. Wherever
// a mark lies in a line, one of those starts at a multiple of four.
var markWords = sync.OnceValue(func() *[1 << 14]bool {
	set := new([1 << 14]bool)
	for _, mark := range hardwareMarks {
		for i := range wordBytes {
			set[hashWord([]byte(mark[i:]))] = true
		}
	}
	return set
})

func hashWord(text []byte) uint32 {
	const multiplier = 2654435761 // Knuth's
	return binary.LittleEndian.Uint32(text) * multiplier >> (32 - 14)
}

// mayBeOfHardware reports whether a line has a mark. A search of every line for each would halve the speed of reading.
func mayBeOfHardware(line []byte) bool {
	set := markWords()
	for rest := line; len(rest) >= wordBytes; rest = rest[wordBytes:] {
		if set[hashWord(rest)] {
			return hasMark(line)
		}
	}
	return false
}

func hasMark(line []byte) bool {
	for _, mark := range hardwareMarks {
		if bytes.Contains(line, []byte(mark)) {
			return true
		}
	}
	return false
}
