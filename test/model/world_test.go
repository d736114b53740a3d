package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

// A step is one thing that happens. Its text is as in "reboot" or "xid48 1", where 1 is a slot.
type step struct {
	kind string
	slot int
}

// The kinds of step. Those of the first list happen to one slot. One that is listed twice is drawn twice as often.
var (
	slotKinds = []string{
		"xid48", "xid119", "xid64", "xid13", "ecc", "remap", "lose", // faults, but for a job's own Xid 13
		"miscompute", "selftest", // a self-test that fails, and one that passes
		"select", "select", "ack", "reset", "reset", "swap",
	}
	nodeKinds = []string{
		"status", "status", "ackall", "pause", "resume", "resume", "reload", "reboot", "exchange", "wrap", "wrap",
		"start", "start", "stop", "kill", "freeze", "thaw",
	}
)

func (s step) String() string {
	if slices.Contains(slotKinds, s.kind) {
		return fmt.Sprint(s.kind, " ", s.slot)
	}
	return s.kind
}

type sequence []step

func (q sequence) String() string {
	texts := make([]string, len(q))
	for i, s := range q {
		texts[i] = s.String()
	}
	return strings.Join(texts, "; ")
}

func parse(text string) (q sequence, err error) {
	for part := range strings.SplitSeq(text, ";") {
		part = strings.TrimSpace(part)
		kind, slot, _ := strings.Cut(part, " ")
		s := step{kind: kind}
		s.slot, _ = strconv.Atoi(slot) // the round trip below refuses what is no number
		if s.String() != part || !slices.Contains(slices.Concat(slotKinds, nodeKinds), kind) || s.slot < 0 || s.slot >= slots {
			return nil, fmt.Errorf("%q is no step. Give one of %q with a slot, or one of %q", part, slotKinds, nodeKinds)
		}
		q = append(q, s)
	}
	return q, nil
}

const slots = 2

// A card is a GPU as it really is.
type card struct {
	name string
	// energy falls at each reset.
	energy int
	// eccErrors counts from the last reset, and earlierECCErrors those before it.
	eccErrors, earlierECCErrors int
	// xids holds all that NVML has had to report since the last reset.
	xids                             []int
	isLost, remapFailed, miscomputes bool
	// isNamedInLog is set once the driver has logged its UUID, which it does before its first Xid.
	isNamedInLog bool
}

func (c *card) uuid() api.UUID {
	return api.UUID("GPU-" + strings.Repeat(c.name, 8) + "-0000-0000-0000-000000000000")
}

func (c *card) reset() {
	c.energy--
	c.earlierECCErrors += c.eccErrors
	c.eccErrors = 0
	c.xids = nil
}

type daemonState int

const (
	absent daemonState = iota
	running
	frozen // by SIGSTOP
)

// A world is the machine as it really is: two cards in their slots, and one on the shelf.
type world struct {
	slots    [slots]*card
	spare    *card
	daemon   daemonState
	isPaused bool
}

func newWorld() *world {
	const energy = 1000
	return &world{slots: [slots]*card{{name: "a", energy: energy}, {name: "b", energy: energy}}, spare: &card{name: "c", energy: energy}}
}

// allows reports whether a step can happen now. One that cannot is skipped.
func (w *world) allows(s step) bool {
	isLost := w.slots[s.slot].isLost
	// A frozen daemon can neither begin nor end a pause, and its sensor holds the cards.
	mayReset := w.daemon != frozen || w.isPaused
	switch s.kind {
	case "xid48", "xid119", "xid64", "xid13", "ecc", "remap", "lose":
		return !isLost
	case "reset":
		return !isLost && mayReset
	case "reload":
		return !w.slots[0].isLost && !w.slots[1].isLost && mayReset
	case "miscompute", "selftest", "select", "ack":
		return !w.isPaused // no card can be named
	case "pause":
		return !w.isPaused && w.daemon != frozen
	case "resume":
		return w.isPaused && w.daemon != frozen
	case "start":
		return w.daemon == absent
	case "stop", "freeze":
		return w.daemon == running
	case "kill":
		return w.daemon != absent
	case "thaw":
		return w.daemon == frozen
	}
	return true
}

// xidOf returns the Xid that a step brings, or 0.
func xidOf(s step) int {
	return map[string]int{"xid48": 48, "xid119": 119, "xid64": 64, "xid13": 13, "lose": 79}[s.kind]
}

func isBoot(s step) bool {
	return s.kind == "reboot" || s.kind == "swap" || s.kind == "exchange" // cards are moved with the power off
}

func (w *world) apply(s step) {
	c := w.slots[s.slot]
	for _, c := range w.slots {
		c.miscomputes = false
	}
	switch s.kind {
	case "xid48", "xid119", "xid64", "xid13":
		c.xids = append(c.xids, xidOf(s))
	case "ecc":
		c.eccErrors++
	case "remap":
		c.remapFailed = true
	case "lose":
		c.isLost = true
	case "miscompute":
		c.miscomputes = true
	case "reset":
		c.reset()
	case "swap":
		w.slots[s.slot], w.spare = w.spare, c
	case "exchange":
		slices.Reverse(w.slots[:])
	case "pause", "resume":
		w.isPaused = s.kind == "pause"
	case "start", "thaw":
		w.daemon = running
	case "stop", "kill":
		w.daemon = absent
	case "freeze":
		w.daemon = frozen
	}
	if s.kind == "reload" || isBoot(s) {
		for _, c := range append(w.slots[:], w.spare) {
			c.reset()
			c.isLost = false
			c.isNamedInLog = false
		}
	}
	if isBoot(s) {
		w.daemon = absent
		w.isPaused = false
	}
}
