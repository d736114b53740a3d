package health

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/internal/kernlog"
)

const (
	xidPrefix  = "xid_"
	sxidPrefix = "sxid_"
)

// XidCode is the key of an Xid in [Overrides].
func XidCode(xid int) string {
	return xidPrefix + strconv.Itoa(xid)
}

// codeOfXid is the code of an Xid's finding.
func codeOfXid(xid int) string {
	if xid == kernlog.XidLost {
		return codeLost
	}
	return XidCode(xid)
}

// IsNumbered reports whether a code is an Xid's or an SXid's, and so is not in [Codes].
func IsNumbered(code string) bool {
	return strings.HasPrefix(code, xidPrefix) || strings.HasPrefix(code, sxidPrefix)
}

// IsCode reports whether a finding can have this code.
func IsCode(code string) bool {
	if !IsNumbered(code) {
		return slices.Contains(Codes(), code)
	}
	_, digits, _ := strings.Cut(code, "_")
	number, err := strconv.Atoi(digits)
	return err == nil && number > 0 && strconv.Itoa(number) == digits
}
