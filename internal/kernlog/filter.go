package kernlog

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sync"
)

// marks holds a part of each line that the parsers need. Each has at least markBytes, and should start with rare ones.
var marks = [...]string{
	// The driver's messages, and the start of a boot.
	"NVRM:", "Xid (", bootBanner,
	// An oops.
	"RIP: ", "CPU: ", "pc : ", "BUG: ", "BUG at ",
	// The hardware around the GPUs.
	"Bus Error", "ERR_FATAL", "[Hardware Error]", "EDAC MC", "Uncorrected hardware", "IO_PAGE_FAULT", "DMAR: [", "smmu-v3",
	"h compromised", "synd 0x", "Will cause a leak", "PCI bridge to", "00 class 0x", "nvidia 0",
}

const (
	// A line is hashed by its four-byte words at even offsets. Wherever a mark lies, one of them is within its first markBytes.
	wordBytes, stride = 4, 2
	markBytes         = wordBytes + stride - 1
	hashBits          = 14
	// Mark i is in group i%groups.
	groups = 8
)

// groupsByWord gives, for a word's hash, a bit for each group that has a mark which starts with such a word.
var groupsByWord = sync.OnceValue(func() *[1 << hashBits]uint8 {
	table := new([1 << hashBits]uint8)
	for i, mark := range marks {
		for offset := range stride {
			table[hashWord(binary.LittleEndian.Uint32([]byte(mark[offset:markBytes])))] |= 1 << (i % groups)
		}
	}
	return table
})

func hashWord(word uint32) uint32 {
	const multiplier = 2654435761 // Knuth's
	return word * multiplier >> (32 - hashBits)
}

// isOfInterest is all the work that most lines cost. One pass finds the few marks that are worth a search.
func isOfInterest(line []byte) bool {
	for candidates := candidateGroups(line); candidates != 0; candidates &= candidates - 1 {
		for i := bits.TrailingZeros8(candidates); i < len(marks); i += groups {
			if bytes.Contains(line, []byte(marks[i])) {
				return true
			}
		}
	}
	// The "[#1]" that numbers an oops is too short for a mark.
	return bytes.IndexByte(line, '#') >= 0
}

func candidateGroups(line []byte) (found uint8) {
	table := groupsByWord()
	for ; len(line) >= 8; line = line[3*stride:] {
		three := binary.LittleEndian.Uint64(line)
		found |= table[hashWord(uint32(three))] | table[hashWord(uint32(three>>16))] | table[hashWord(uint32(three>>32))]
	}
	for ; len(line) >= wordBytes; line = line[stride:] {
		found |= table[hashWord(binary.LittleEndian.Uint32(line))]
	}
	return found
}
