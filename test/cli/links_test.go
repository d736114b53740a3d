package cli

import (
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestALinkIsJudgedByItsSlotAndItsHops(t *testing.T) {
	type ports = []simtest.Port
	var (
		gen5    = simtest.Port{Speed: 32, Width: 16}
		gen5x8  = simtest.Port{Speed: 32, Width: 8}
		gen4x8  = simtest.Port{Speed: 16, Width: 8}
		trained = simtest.Port{Speed: 32, Width: 16, Trained: 4}
	)
	for _, c := range []struct {
		name, link string
		above      ports
		status     api.Status
		says       string
	}{
		{"a hidden slot", "link_width=8", nil, api.Pass, "whether the slot has more than the 8 lanes in use, of the card's 16"},
		{"a narrow slot", "link_width=8", ports{gen5x8}, api.Pass, "Gen5 x8 carries"},
		{"a wide slot", "link_width=4", ports{trained}, api.Warn, "stays at Gen5 x4 under load, where card and slot can do Gen5 x16"},
		{"a hypervisor's slot", "link_width=8", ports{{Speed: 32, Width: 32, Trained: 8, Vendor: "0x1b36"}}, api.Pass, "whether the slot has more"},
		{"a slot that is not the card's", "link_width=8", ports{gen5}, api.Pass, "whether the slot has more"},
		{"hidden hops", "pcie_percent=22", nil, api.Pass, "Gen5 x16 carries"},
		{"no narrow hop", "pcie_percent=30", ports{gen5}, api.Warn, "under 35% of the link's rate"},
		{"a narrow hop", "pcie_percent=22", ports{gen5, gen4x8, gen5}, api.Pass, "behind a Gen4 x8 hop"},
		{"slow even for that hop", "pcie_percent=8", ports{gen5, gen4x8, gen5}, api.Warn, "under 35%"},
		{"a hop that has trained down", "pcie_percent=22", ports{trained, trained, gen5}, api.Warn, "under 35%"},
		{"a hop that copies outrun", "pcie_percent=85", ports{gen4x8, gen4x8, gen5}, api.Pass, "Gen5 x16 carries"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			n := simtest.NewNode(t, "gpus 1", "gpu 0 sms=1 "+c.link)
			n.PlugBehind(simtest.Slot(0)+".0", c.above...)
			g := report(n, 0, "selftest", "--only", "pcie").GPUs[0]
			got := checkOf(t, g, "pcie")
			simtest.Holds(t, got.Detail+strings.Join(g.NotCovered, "\n"), c.says)
			simtest.Equal(t, got.Detail, got.Status, c.status)
		})
	}
}

func TestLikeCardsJudgeAHiddenSlot(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2", "gpu * sms=1", "gpu 1 link_width=8")
	r := report(n, 0, "selftest", "--only", "pcie")
	wantReasons(t, r, "", api.ReasonSlow)
	simtest.Holds(t, r.Detail, "stays at x8 under load, where another GPU of this model has x16")

	n = simtest.NewNode(t, "gpus 2", "gpu * sms=1", "gpu 1 link_width=8")
	n.PlugBehind(simtest.Slot(1)+".0", simtest.Port{Speed: 32, Width: 8})
	wantReasons(t, report(n, 0, "selftest", "--only", "pcie"), "", "")
}
