package lease

import (
	"fmt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// Describe says who holds a GPU, or waits for it.
func Describe(l api.Lease) string {
	who := "user " + l.User
	if l.PID.Valid {
		who = fmt.Sprintf("pid %d, %s", l.PID.Value, who)
	}
	verb := "leased to"
	if l.Waiting {
		verb = "kept for the earlier request of"
	}
	return format.Printable(fmt.Sprintf("%s %.64s (%s)", verb, l.Command, who))
}
