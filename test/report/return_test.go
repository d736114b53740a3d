package report

import (
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/simtest"
)

// sectionOf returns the words of a card's part of a page.
func sectionOf(page, label string) string {
	_, rest, _ := strings.Cut(page, "<summary><h3>"+label+"</h3>")
	rest, _, _ = strings.Cut(rest, "<summary><h3>")
	rest, _, _ = strings.Cut(rest, "<h2>")
	return words(rest)
}

func TestARemovedCardsHistoryIsReported(t *testing.T) {
	const serial, uuid = "1650000000001", "GPU-b11151a0"
	n := booted(t, "gpus 2", small, "gpu 1 sms=2 faulty_sms=1")
	n.Printk(simtest.Xid(0, 63), xidBy(1, "<b>Qz"))
	n.Expect(1, "different bits", "selftest", "--level", "quick", "--gpu", "1", "--only", "reduce")
	n.Boot("second")
	evidence := "Drain the GPU and reset it. With an Xid 64, or past the SRAM threshold, replace the card. " + xidBy(1, "<b>Qz")

	page := pageOf(n, 1)
	simtest.Holds(t, words(page), "From the stored history")
	simtest.Holds(t, sectionOf(page, "gpu 0"), "This card's events", simtest.Xid(0, 63))
	lacks(t, sectionOf(page, "gpu 0"), "Xid 48")
	simtest.Holds(t, sectionOf(page, "gpu 1"), evidence)

	n.SetScenario("gpus 1", small)
	n.Boot("third")
	for _, name := range []string{serial, uuid} {
		events := n.Expect(0, "", "events", "--gpu", name)
		simtest.Holds(t, events, "Xid 48")
		lacks(t, events, "Xid 63")
	}
	n.Expect(0, "a GPU is missing", "ack", "--code", "gpu_missing")
	n.Write("card.json", n.Expect(3, "", "report", "--gpu", serial, "--json", "-o", "card.html"))
	page = n.Read("card.html")
	simtest.Holds(t, sectionOf(page, "card "+uuid), "does not list this card", "Serial "+serial, evidence)
	lacks(t, words(page), "Xid 63", "gpu -1")
	simtest.Equal(t, "the saved JSON gives the same page", pageOf(n, 3, "card.json", "--gpu", uuid) == page, true)

	cleared := simtest.RunJSON[api.Acknowledgement](n, 0, "ack", "--gpu", serial, "--code", "wrong_result").Cleared
	simtest.Equal(t, "findings cleared", len(cleared), 1)

	n.SetScenario("gpus 0")
	alone := simtest.RunJSON[report.Data](n, 3, "report", "--gpu", uuid, "-o", "alone.html")
	simtest.Equal(t, "cards with none left in the node", len(alone.Inventory), 1)
}
