package node

import (
	"time"

	"github.com/gpud/gpud/api"
)

// SelftestTimeout is how long a self-test may take unless its caller says otherwise.
func SelftestTimeout(level api.Level) time.Duration {
	if level == api.Deep {
		return 5 * time.Minute
	}
	return time.Minute
}
