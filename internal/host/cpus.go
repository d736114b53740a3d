package host

import (
	"strconv"
	"strings"
)

// LocalCPUs lists, in order, the CPUs nearest to a PCI device.
func LocalCPUs(address string) (cpus []int) {
	const most = 1 << 16
	for part := range strings.SplitSeq(read(Path("sys/bus/pci/devices", address, "local_cpulist")), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if err != nil || lastErr != nil || last >= most || len(cpus) > 0 && first <= cpus[len(cpus)-1] {
			return nil
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
