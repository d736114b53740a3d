package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestTheHardwareAroundTheGPUs(t *testing.T) {
	t.Parallel()
	const (
		corrected = "pcieport 0000:3a:02.0: PCIe Bus Error: severity=Correctable, type=Physical Layer, (Receiver ID)\n"
		fatal     = "pcieport 0000:3a:02.0: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Data Link Layer, (Receiver ID)\n"
		bridge    = "pci 0000:3a:02.0: PCI bridge to [bus 3b]\n"
		gpu       = "pci 0000:3b:00.0: [10de:2330] type 00 class 0x030200\n"
		disk      = "pci 0000:3b:00.0: [144d:a824] type 00 class 0x010802\n"
		dimm      = "EDAC MC0: %d CE memory read error on B2 (channel:1 slot:0 page:0x4c1 offset:0x40 grain:32 syndrome:0x0)\n"
	)
	n := simtest.NewNode(t)
	for _, c := range []struct {
		log  string
		step float64
		want string
	}{
		{strings.Repeat(corrected, 6), 0.03, "degraded 0000:3a:02.0 aer_correctable, 1 note"},
		{strings.Repeat(corrected, 6), 3600, "healthy, 1 note"},
		{bridge + gpu + strings.Repeat(corrected, 6), 0.03, "degraded 0000:3b:00 aer_correctable"},
		{fatal, 1, "degraded 0000:3a:02.0 aer_fatal, 1 note"},
		{bridge + gpu + fatal, 1, "unhealthy 0000:3b:00 aer_fatal"},
		{bridge + disk + fatal, 1, "healthy"},
		{strings.Replace(fatal, "pcieport", "iwlwifi", 1), 1, "healthy"},
		{"nvidia 0000:3b:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0009 address=0xa0000 flags=0x0020]\n", 1, "degraded 0000:3b:00 iommu_fault"},
		{"DMAR: [DMA Read NO_PASID] Request device [00:02.0] fault addr 0x0 [fault reason 0x06] PTE Read access is not set\n", 1, "healthy"},
		{fmt.Sprintf(dimm+dimm, 90, 90), 3, "degraded B2 host_memory_correctable"},
		{fmt.Sprintf(dimm+dimm, 1, 1), 3, "healthy"},
		{"ACPI: bus type PCI registered\n" + fmt.Sprintf(dimm, 90), 0, "healthy, 1 note"},
	} {
		text, uptime := "", 500.0
		for line := range strings.Lines(c.log) {
			uptime += c.step
			if c.step > 0 {
				text += fmt.Sprintf("[%12.6f] ", uptime)
			}
			text += line
		}
		n.Write("saved", text)
		exit := 0
		if strings.HasPrefix(c.want, "unhealthy") {
			exit = 1
		}
		e := simtest.RunJSON[api.Explanation](n, exit, "explain", "saved")
		got := string(e.Verdict)
		for _, f := range e.Findings {
			got += " " + f.PCIPrefix.Value + f.Component.Name + " " + f.Code
		}
		if len(e.Notes) > 0 {
			got += fmt.Sprintf(", %d note", len(e.Notes))
		}
		simtest.Equal(t, text, got, c.want)
	}
}
