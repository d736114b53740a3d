package metrics

import (
	"strconv"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// Past xidLimit different numbers, a card's Xids are counted under otherXids.
const (
	xidLimit  = 64
	otherXids = "other"
)

// A cardKey has the UUID, or else the address, which is all that the log gives.
type cardKey struct {
	uuid      api.UUID
	pciPrefix string
}

type xidTally struct {
	byNumber map[string]xidCount
	// latest is the last that was counted, or 0.
	latest int
}

type xidCount struct {
	count int
	last  time.Time
}

func (c xidCount) plus(other xidCount) xidCount {
	if other.last.After(c.last) {
		c.last = other.last
	}
	return xidCount{c.count + other.count, c.last}
}

// withXids counts each event weight times.
func (l Ledger) withXids(events []api.Event, weight int) Ledger {
	if len(events) == 0 {
		return l
	}
	l.xids = copyOf(l.xids)
	copied := map[cardKey]bool{}
	for _, e := range events {
		key := cardKey{uuid: e.UUID}
		if e.UUID == "" {
			key.pciPrefix = e.PCIPrefix.Value
		}
		if e.Kind == api.EventSXid {
			l.sxids += weight * e.Count
		}
		if e.Kind != api.EventXid || key == (cardKey{}) || !hasRoom(l.xids, key, cardLimit) {
			continue
		}
		t := l.xids[key]
		number := strconv.Itoa(e.Xid.Value)
		if !copied[key] {
			t.byNumber = copyOf(t.byNumber)
			copied[key] = true
		}
		if !hasRoom(t.byNumber, number, xidLimit) {
			number = otherXids
		}
		t.byNumber[number] = t.byNumber[number].plus(xidCount{weight * e.Count, e.LastSeen.Value})
		if weight > 0 {
			t.latest = e.Xid.Value
		}
		l.xids[key] = t
	}
	return l
}

// xidsOf includes those that came before the card could be named.
func (l Ledger) xidsOf(id api.Identity) xidTally {
	sum := xidTally{byNumber: map[string]xidCount{}}
	for _, key := range []cardKey{{pciPrefix: identity.PCIPrefix(id.PCI.Value).Value}, {uuid: id.UUID}} {
		t := l.xids[key]
		for number, c := range t.byNumber {
			sum.byNumber[number] = sum.byNumber[number].plus(c)
		}
		if t.latest != 0 {
			sum.latest = t.latest
		}
	}
	return sum
}

// addXids gives each card a total that starts at 0, since increase() does not see a series
// that is born at 1. The time of each number's last Xid serves alerts for the same reason.
func (p *page) addXids(c card) {
	total := 0
	for number, x := range c.xids.byNumber {
		l := c.labels.with("xid", number)
		p.counter("gpud_gpu_xids_by_number_total", "Xids with this number since the daemon started.", whole(x.count), l)
		p.gauge("gpud_gpu_xid_timestamp_seconds", "When an Xid with this number last came.", timestamp(x.last), l)
		total += x.count
	}
	p.counter("gpud_gpu_xids_total", "Xids since the daemon started.", onlyIf(c.getsXids || total > 0, whole(total)), c.labels)
}
