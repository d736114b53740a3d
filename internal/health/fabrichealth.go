package health

import (
	"fmt"
	"slices"
	"strings"
)

// checkFabricHealth reads the mask, which may show a fault while the state and the status say that all is well.
func (e *evaluator) checkFabricHealth(c card) {
	mask := c.sample.FabricHealthMask
	if !mask.Valid || c.MIG.Value || awaitsFabric(c.sample) {
		return
	}
	faults, recoveries := readHealthMask(mask.Value)
	all := slices.Concat(faults, recoveries)
	if len(all) > 0 && e.isSettling() {
		return
	}
	o := c.reading("fabric_health_mask", codeFabricUnhealthy, len(all) > 0, fmt.Sprintf("fabric_health_mask is %#x: %s", mask.Value, strings.Join(all, ", ")))
	o.mustLast = faults == nil
	e.observe(o)
}

// readHealthMask names what a mask reports. In its parts of two bits, 0 is unsupported, 1 is true and 2 is false.
func readHealthMask(mask uint64) (faults, recoveries []string) {
	isTrue := func(shift int) bool { return mask>>shift&3 == 1 }
	if isTrue(0) {
		faults = append(faults, "bandwidth is degraded")
	}
	if isTrue(2) {
		recoveries = append(recoveries, "a route is recovering")
	}
	if isTrue(4) {
		faults = append(faults, "a route is unhealthy")
	}
	if isTrue(6) {
		recoveries = append(recoveries, "it is recovering from an access timeout")
	}
	misconfigurations := [...]string{
		2: "the system's GUID is wrong", 3: "the chassis serial is wrong", 4: "it has no partition", 5: "it has too few NVLinks",
		6: "the GPU's firmware is incompatible", 7: "the GPU's location is invalid", 8: "the GPU's state is invalid",
	}
	switch code := int(mask >> 8 & 0xf); {
	case code >= len(misconfigurations):
		faults = append(faults, fmt.Sprint("it has misconfiguration ", code))
	case misconfigurations[code] != "":
		faults = append(faults, misconfigurations[code])
	}
	return faults, recoveries
}
