package report

import (
	"testing"

	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/simtest"
)

func TestOnlyAnAcceptanceWarnsOfWhatAllShare(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2", "gpu * arch=61 sms=1 memory=16M power_limit=200", "gpu 1 name=Other")
	plain := simtest.RunJSON[report.Data](n, 0, "report", "--strict")
	simtest.Equal(t, "without the tests", simtest.Findings(*plain.Status), "node:power_capped node:mixed_models")
	simtest.Equal(t, "the readings", plain.Readings[1].PowerLimitWatts.Value, 200)

	tested := simtest.RunJSON[report.Data](n, 1, "report", "--strict", "--test", "--duration", "1ms")
	simtest.Holds(t, simtest.Findings(*tested.Status), "node:mixed_data_center_models", "0:power_limit_low", "1:power_limit_low")
}

func TestARepairedCardPassesItsNextAcceptance(t *testing.T) {
	t.Parallel()
	const cards = "gpu * arch=61 sms=1 memory=16M"
	n := simtest.Booted(t, "gpus 2", cards, "gpu 1 link_width=8")
	n.Expect(1, "x8", "selftest", "--strict", "--only", "pcie")
	n.SetScenario("gpus 2", cards)
	n.Expect(1, "slow", "status", "--strict")
	tested := simtest.RunJSON[report.Data](n, 0, "report", "--strict", "--test", "--duration", "1ms")
	simtest.Equal(t, "the findings", simtest.Findings(*tested.Status), "")
}
