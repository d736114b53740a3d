package model

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// A product is gpud, on a node whose cards are a world's.
type product interface {
	// stage has the driver show the cards as they now are.
	stage()
	// printk adds to the kernel log.
	printk(lines ...string)
	// control takes a step of the daemon's: start, stop, kill, freeze or thaw.
	control(kind string)
	// settle returns once a running daemon has taken in all that has happened.
	settle()

	status() api.Health
	isSelected(slot int) bool
	selftest(slot int) api.Report
	ack(api.AckRequest) error
	setPause(isPaused bool) error
}

// A trial takes gpud and the reference through the same steps.
type trial struct {
	*reference
	node  *simtest.Node
	gpud  product
	boots int
}

// ending leaves no fault unasked for: with the daemon as it is, then with one, and then without.
const ending = "thaw; resume; status; select 0; select 1; start; select 0; select 1; kill; status"

// play returns the first answer that the reference does not allow.
func play(n *simtest.Node, w *world, gpud product, q sequence) error {
	t := &trial{reference: newReference(w), node: n, gpud: gpud}
	for _, name := range []string{"state", "lock", "gpud.sock.paused", "gpud.log"} {
		simtest.Check(n.T, os.RemoveAll(n.Path(name)))
	}
	t.boot()
	gpud.stage()
	defer func() {
		if w.daemon != absent {
			gpud.control("kill")
		}
	}()
	last, err := parse(ending)
	simtest.Check(n.T, err)
	for i, s := range slices.Concat(q, last) {
		if !t.allows(s) {
			continue
		}
		if err := t.take(s); err != nil && i < len(q) {
			return fmt.Errorf("at step %d (%v): %w", i+1, s, err)
		} else if err != nil {
			return fmt.Errorf("after a further %q: %w", last[:i+1-len(q)], err)
		}
	}
	return nil
}

func (t *trial) take(s step) error {
	if isBoot(s) && t.daemon != absent {
		t.gpud.control("kill")
	}
	t.reference.take(s)
	t.gpud.stage()
	if err := t.act(s); err != nil {
		return err
	}
	t.gpud.settle()
	// Asking a daemon changes nothing, so it is asked after every step.
	if t.daemon == running || s.kind == "status" {
		return t.checkStatus(t.gpud.status())
	}
	return nil
}

func (t *trial) act(s step) error {
	c := t.slots[s.slot]
	switch s.kind {
	case "xid48", "xid119", "xid64", "xid13", "lose":
		line := simtest.Xid(s.slot, xidOf(s))
		if c.isNamedInLog {
			t.gpud.printk(line)
		} else {
			t.gpud.printk(fmt.Sprintf("NVRM: GPU at PCI:%s: %s", simtest.Slot(s.slot), c.uuid()), line)
		}
		c.isNamedInLog = true
	case "reload":
		t.gpud.printk("NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.95.05  Tue Sep 23 10:11:16 UTC 2025")
	case "wrap":
		// The file is blanked in place, since a reader that is frozen would not see it shrink and grow again.
		log, err := os.OpenFile(t.node.Path("host/dev/kmsg"), os.O_WRONLY, 0)
		simtest.Check(t.node.T, err)
		_, err = log.WriteString(strings.Repeat("\n", len(t.node.Read("host/dev/kmsg"))))
		simtest.Check(t.node.T, cmp.Or(err, log.Close()))
		t.node.Sequence += 1000
		t.gpud.printk("eth0: link up")
	case "reboot", "swap", "exchange":
		t.boot()
	case "start", "stop", "kill", "freeze", "thaw":
		t.gpud.control(s.kind)
	case "pause", "resume":
		return t.gpud.setPause(t.isPaused)
	case "ack":
		return t.gpud.ack(api.AckRequest{GPUs: []string{fmt.Sprint(s.slot)}})
	case "ackall":
		return t.gpud.ack(api.AckRequest{All: true})
	case "select":
		return t.checkUse(c, !t.gpud.isSelected(s.slot))
	case "selftest", "miscompute":
		return t.checkUse(c, t.gpud.selftest(s.slot).Verdict == api.Unhealthy)
	}
	return nil
}

func (t *trial) boot() {
	t.boots++
	t.node.Boot(fmt.Sprint("boot-", t.boots))
}

// checkStatus holds each card's findings and verdict, and the node's verdict, to the reference.
func (t *trial) checkStatus(h api.Health) error {
	shown := map[*card][]string{}
	for _, f := range h.Findings {
		if t.isBlind() && rules[f.Code].inLog {
			f.UUID = "" // only its slot need be right
		}
		c := t.cardOf(f.Card)
		if c == nil || !t.isPaused { // in a pause no card is listed
			return fmt.Errorf("the node is blamed for %s of %+v", f.Code, f.Card)
		}
		shown[c] = slices.Concat(shown[c], []string{f.Code}, f.Related)
	}
	if !t.isPaused && len(h.GPUs) != slots {
		return fmt.Errorf("%d cards are listed: %s", len(h.GPUs), h.Detail)
	}
	for i, g := range h.GPUs {
		c := t.slots[i]
		for _, f := range g.Findings {
			shown[c] = slices.Concat(shown[c], []string{f.Code}, f.Related)
		}
		if want := verdictOf(shown[c]); g.Verdict != want {
			return fmt.Errorf("card %s is %s with %q: %s", c.name, g.Verdict, shown[c], g.Detail)
		}
	}
	want := verdictOf(slices.Concat(shown[t.slots[0]], shown[t.slots[1]], shown[t.spare]))
	if want != api.Unhealthy && (t.isPaused || t.daemon == frozen) {
		want = api.Unknown
	}
	if h.Verdict != want {
		return fmt.Errorf("the node is %s, and not %s: %s", h.Verdict, want, h.Detail)
	}
	return cmp.Or(t.checkFindings(t.slots[0], shown[t.slots[0]]), t.checkFindings(t.slots[1], shown[t.slots[1]]), t.checkFindings(t.spare, shown[t.spare]))
}

func verdictOf(codes []string) api.Verdict {
	switch {
	case slices.ContainsFunc(codes, isCritical):
		return api.Unhealthy
	case slices.Contains(codes, "uncured_fault"):
		return api.Degraded
	}
	return api.Healthy
}

// cardOf returns the card that a finding names, or nil.
func (t *trial) cardOf(named api.Card) *card {
	for slot, c := range append(t.slots[:], t.spare) {
		if named.UUID == c.uuid() || named.UUID == "" && named.PCIPrefix.Value == simtest.Slot(slot) {
			return c
		}
	}
	return nil
}
