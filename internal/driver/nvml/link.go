package nvml

import (
	"cmp"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// Link is the state of a PCIe link.
type Link struct {
	Generation, Width int
}

func (l Link) String() string {
	return fmt.Sprintf("Gen%d x%d", l.Generation, l.Width)
}

// Rate returns the bytes a second that the link carries each way after line
// coding, or 0 for a generation that gpud does not know.
func (l Link) Rate() float64 {
	perLane := []float64{0, 250e6, 500e6, 985e6, 1969e6, 3938e6, 7563e6, 15125e6}
	if l.Generation < 0 || l.Generation >= len(perLane) {
		return 0
	}
	return perLane[l.Generation] * float64(l.Width)
}

// Joined returns the best link between two ends that can do l and other.
func (l Link) Joined(other Link) Link {
	return Link{min(l.Generation, other.Generation), min(l.Width, other.Width)}
}

// Link returns the link as it is now. An idle one slows down, and that is no fault.
func (c *Card) Link() (Link, error) {
	generation, err := get(c, "nvmlDeviceGetCurrPcieLinkGeneration", c.whole().handle.GetCurrPcieLinkGeneration)
	width, widthErr := get(c, "nvmlDeviceGetCurrPcieLinkWidth", c.whole().handle.GetCurrPcieLinkWidth)
	return Link{generation, width}, cmp.Or(err, widthErr)
}

// MaxLink returns the best generation of card and slot together, and the width of the card alone.
func (c *Card) MaxLink() (Link, error) {
	generation, err := get(c, "nvmlDeviceGetMaxPcieLinkGeneration", c.whole().handle.GetMaxPcieLinkGeneration)
	width, widthErr := get(c, "nvmlDeviceGetMaxPcieLinkWidth", c.whole().handle.GetMaxPcieLinkWidth)
	return Link{generation, width}, cmp.Or(err, widthErr)
}

// ChipToChip reports whether the CPU reaches this GPU by NVLink-C2C, not by PCIe. The
// kernel may then use the GPU's memory as a NUMA node, and keep its page cache there.
func (c *Card) ChipToChip() bool {
	if c.chipToChip.Valid {
		return c.chipToChip.Value
	}
	info, err := get(c, "nvmlDeviceGetC2cModeInfoV", func() (nvml.C2cModeInfo_v1, nvml.Return) {
		return c.whole().handle.GetC2cModeInfoV().V1()
	})
	c.chipToChip = api.Optional[bool]{Value: info.IsC2cEnabled != 0, Valid: err == nil || absenceOf(err) == api.Unsupported}
	return c.chipToChip.Value
}

func (c *Card) replays() (int, error) {
	return get(c, "nvmlDeviceGetPcieReplayCounter", func() (int, nvml.Return) { return c.handle.GetPcieReplayCounter() })
}
