// Package health tests status, events, ack and the daemon's own self-tests, through the real binary over the simulated driver.
package health

import (
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) {
	simtest.Main(m)
}

// timesListed adds up the counts of an Xid in the events.
func timesListed(n *simtest.Node, xid int) (count int) {
	for _, e := range n.Events(api.EventXid) {
		if e.Xid.Value == xid {
			count += e.Count
		}
	}
	return count
}
