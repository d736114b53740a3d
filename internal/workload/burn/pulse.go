package burn

import "time"

// Short periods reach a card's own regulators, and long ones the supply and the rack.
// Each takes its turn for a second, or for one period if that is longer.
var pulsePeriods = []time.Duration{
	4 * time.Millisecond, 20 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond,
	10 * time.Millisecond, 50 * time.Millisecond, 250 * time.Millisecond, time.Second, 4 * time.Second,
}

// pulseAt says whether GPUs should be under load at a time, and for how much longer that
// stays so. It depends on the time alone, which keeps a node's GPUs in step with no
// word between their processes.
func pulseAt(now time.Time) (loaded bool, left time.Duration) {
	var cycle time.Duration
	for _, period := range pulsePeriods {
		cycle += max(period, time.Second)
	}
	at := time.Duration(now.UnixNano()) % cycle
	turn := 0
	for ; at >= max(pulsePeriods[turn], time.Second); turn++ {
		at -= max(pulsePeriods[turn], time.Second)
	}
	half := pulsePeriods[turn] / 2
	return at/half%2 == 0, half - at%half
}
