package format

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// ParseBytes reads a size such as 40G, 40GiB, "40 gb" or 0.5g. Every unit is a power of 1024,
// as in the names of cards. A number alone is refused, since it could mean any unit.
func ParseBytes(text string) (bytes uint64, ok bool) {
	match := regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*(?:([kmgt])i?b?|(b))?$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, false
	}
	size, err := strconv.ParseFloat(match[1], 64)
	unit := match[2] + match[3]
	size = math.Ceil(math.Ldexp(size, 10*strings.Index("bkmgt", unit)))
	if err != nil || unit == "" && size != 0 || size >= 1<<62 {
		return 0, false
	}
	return uint64(size), true
}

// ParseSMArch reads a compute capability such as 8.6, 9, 86 or sm_86 as major × 10 + minor.
func ParseSMArch(text string) (arch int, ok bool) {
	const lowestArch = 30 // a smaller number is a major version
	match := regexp.MustCompile(`^(?:([1-9]\d?)\.(\d)|(?:sm_?)?([1-9]\d{0,2}))$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, false
	}
	arch, _ = strconv.Atoi(match[1] + match[2] + match[3])
	if match[3] != "" && arch < lowestArch {
		arch *= 10
	}
	return arch, true
}
