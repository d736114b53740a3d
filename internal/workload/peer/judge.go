package peer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/checks"
)

// A Judge gives each GPU its part of the results.
type Judge struct {
	*Results
	copies, sums []Transfer
	slownessOf   func(Transfer) string
	// worseRoutes holds what is wrong with each card's routes.
	worseRoutes map[int]string
}

// NewJudge takes the results of a test among these cards, whose task had these links.
func NewJudge(r *Results, cards []Card, links []Link) *Judge {
	j := &Judge{Results: r, copies: r.of(checks.Peer), sums: r.of(checks.AllReduce), worseRoutes: map[int]string{}}
	j.slownessOf = func(Transfer) string { return "" }
	// Only then has each pair that seemed slow been measured alone.
	if r.HasEnded(checks.Peer) && !slices.ContainsFunc(j.copies, isDamaged) {
		j.slownessOf = slowness(j.copies)
	}
	for _, card := range cards {
		j.worseRoutes[card.Index] = describeWorseRoute(card, cards, links)
	}
	return j
}

func isDamaged(t Transfer) bool {
	return t.Damage != ""
}

// Check returns one GPU's result of a check. If that check has not ended, the caller says why.
func (j *Judge) Check(name string, gpu int) api.Check {
	var c api.Check
	transfers := j.copies
	if name == checks.Peer {
		c = j.judgeCopies(gpu)
	} else {
		transfers = j.sums
		c = j.describeSums(gpu)
	}
	c.Name = name
	c.DurationSeconds = j.summaries[name].Seconds

	if t, where := blame(gpu, transfers, isDamaged); where != "" {
		suite.Flag(&c, api.ReasonWrongResult, where+": "+t.Damage)
		c.Intermittent = t.Intermittent
		if t.Intermittent {
			c.Detail += " (intermittent: another try was right)"
		}
	}
	own := j.local[localKey{name, gpu}]
	if own.Reason != "" {
		suite.Flag(&c, own.Reason, own.Detail)
		c.BadSMs = own.BadSMs
	}
	if c.Measurements != nil {
		maps.Copy(c.Measurements, own.Measurements)
	}
	return c
}

func (j *Judge) judgeCopies(gpu int) api.Check {
	own := slices.DeleteFunc(slices.Clone(j.copies), func(t Transfer) bool { return !t.touches(gpu) || t.Rate == 0 })
	if len(own) == 0 {
		return suite.Skipped("no copy arrived whole")
	}
	slowest := slices.MinFunc(own, func(a, b Transfer) int { return cmp.Compare(a.Rate, b.Rate) }).Rate
	c := suite.Passed("%s to and from %s, the slowest at %s", methodsOf(own), format.Count(len(peersOf(gpu, own)), "other GPU"), format.Rate(slowest))
	c.Measurements = map[string]float64{suite.PeerRate: slowest, suite.VerifiedOperations: wordsIn(own)}
	if host := j.local[localKey{checks.Peer, gpu}].Measurements; host != nil {
		c.Detail += fmt.Sprintf("; with all GPUs at once, from the host %s and to it %s", format.Rate(host[allToGPURate]), format.Rate(host[allToHostRate]))
	}

	if worse := j.worseRoutes[gpu]; worse != "" {
		suite.FlagSlow(&c, worse, suite.PeerRate)
	} else if t, where := blame(gpu, j.copies, func(t Transfer) bool { return j.slownessOf(t) != "" }); where != "" {
		suite.FlagSlow(&c, where+": "+j.slownessOf(t), suite.PeerRate)
	}
	return c
}

// methodsOf names the ways in which any of the transfers moved data.
func methodsOf(transfers []Transfer) string {
	methods := []string{"copies through the host"}
	if slices.ContainsFunc(transfers, func(t Transfer) bool { return t.Direct }) {
		methods = []string{"copies", "loads", "stores"}
	}
	if slices.ContainsFunc(transfers, func(t Transfer) bool { return t.Atomics }) {
		methods = append(methods, "atomics")
	}
	return strings.Join(methods, ", ")
}

func wordsIn(transfers []Transfer) (words float64) {
	for _, t := range transfers {
		words += t.Words
	}
	return words
}

func (j *Judge) describeSums(gpu int) api.Check {
	summary := j.summaries[checks.AllReduce]
	switch {
	case summary.Skipped:
		return suite.Skipped("not run, since the peer check found wrong data")
	case summary.BusRate == 0:
		return suite.Skipped("no sum was finished")
	}
	c := suite.Passed("%s summed across %s, at a bus bandwidth of %s", format.Bytes(summary.Bytes), format.Count(len(j.sums), "GPU"), format.Rate(summary.BusRate))
	if summary.BesideTensor {
		c.Detail += "; also beside tensor work"
	}
	received := slices.DeleteFunc(slices.Clone(j.sums), func(t Transfer) bool { return t.To != gpu })
	c.Measurements = map[string]float64{suite.BusRate: summary.BusRate, suite.VerifiedOperations: wordsIn(received)}
	return c
}

// Peers lists a GPU's copies to the others. Without the peer check, it has only those on which an all-reduce met the node's fault.
func (j *Judge) Peers(gpu int) (peers []api.PeerCopy) {
	transfers := j.copies
	if len(transfers) == 0 {
		transfers = slices.DeleteFunc(slices.Clone(j.sums), func(t Transfer) bool { return j.directFaults[t.Pair] == "" })
	}
	for _, t := range transfers {
		if t.From != gpu || t.Rate == 0 && t.Damage == "" && j.directFaults[t.Pair] == "" {
			continue
		}
		p := api.PeerCopy{To: t.To, Route: t.Route, Direct: t.Direct, BytesPerSecond: t.Rate, LimitBytesPerSecond: t.Limit}
		p.Status, p.Reason = j.statusOf(t)
		peers = append(peers, p)
	}
	return peers
}

func (j *Judge) statusOf(t Transfer) (api.Status, api.Reason) {
	switch fault := j.directFaults[t.Pair]; {
	case t.Damage != "":
		return api.Fail, api.ReasonWrongResult
	case fault == api.ReasonDirectCopyWrong:
		return api.Fail, fault
	case fault != "":
		return api.Warn, fault
	case j.slownessOf(t) != "", j.worseRoutes[t.From] != "", j.worseRoutes[t.To] != "":
		return api.Warn, api.ReasonSlow
	}
	return api.Pass, ""
}

func peersOf(gpu int, transfers []Transfer) []int {
	var peers []int
	for _, t := range transfers {
		if t.touches(gpu) {
			peers = append(peers, t.other(gpu))
		}
	}
	slices.Sort(peers)
	return slices.Compact(peers)
}

// blame finds a bad transfer that this GPU must answer for, and says whether the GPU
// or a link is at fault. A GPU that is bad with all of several peers, while some other
// pair is sound, takes the blame alone.
func blame(gpu int, transfers []Transfer, isBad func(Transfer) bool) (Transfer, string) {
	bad := slices.DeleteFunc(slices.Clone(transfers), func(t Transfer) bool { return !isBad(t) })
	isCulprit := func(g int) bool {
		peers := peersOf(g, bad)
		return len(peers) > 1 && len(peers) == len(peersOf(g, transfers)) &&
			slices.ContainsFunc(peers, func(p int) bool { return len(peersOf(p, bad)) < len(peersOf(p, transfers)) })
	}
	for _, t := range bad {
		switch other := t.other(gpu); {
		case !t.touches(gpu):
		case isCulprit(gpu):
			return t, "this GPU, with every peer"
		case !isCulprit(other):
			return t, fmt.Sprintf("the link between gpu %d and gpu %d", min(gpu, other), max(gpu, other))
		}
	}
	return Transfer{}, ""
}
