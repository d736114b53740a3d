package nvml

import (
	"cmp"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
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

// Link returns the link as it is now. An idle one slows down, and that is no fault.
func (c *Card) Link() (Link, error) {
	generation, err := get(c, "nvmlDeviceGetCurrPcieLinkGeneration", c.whole().handle.GetCurrPcieLinkGeneration)
	width, widthErr := get(c, "nvmlDeviceGetCurrPcieLinkWidth", c.whole().handle.GetCurrPcieLinkWidth)
	return Link{generation, width}, cmp.Or(err, widthErr)
}

// MaxLink returns the best that card and slot can do together.
func (c *Card) MaxLink() (Link, error) {
	generation, err := get(c, "nvmlDeviceGetMaxPcieLinkGeneration", c.whole().handle.GetMaxPcieLinkGeneration)
	width, widthErr := get(c, "nvmlDeviceGetMaxPcieLinkWidth", c.whole().handle.GetMaxPcieLinkWidth)
	return Link{generation, width}, cmp.Or(err, widthErr)
}

// ChipToChip reports whether the CPU reaches this GPU by NVLink-C2C, not by PCIe.
func (c *Card) ChipToChip() bool {
	info, _ := get(c, "nvmlDeviceGetC2cModeInfoV", func() (nvml.C2cModeInfo_v1, nvml.Return) {
		return c.whole().handle.GetC2cModeInfoV().V1()
	})
	return info.IsC2cEnabled != 0
}

// Distance ranks the PCIe path to another card, from one board up to two sockets.
func (c *Card) Distance(other *Card) (int, error) {
	level, err := get(c, "nvmlDeviceGetTopologyCommonAncestor", func() (nvml.GpuTopologyLevel, nvml.Return) {
		return c.handle.GetTopologyCommonAncestor(other.handle)
	})
	return int(level), err
}
