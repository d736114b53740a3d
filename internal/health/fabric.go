package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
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

// outsideFabric is NVML's "not supported". A card that has no fabric gives it, and so may one that has dropped out.
const outsideFabric = 3

// checkFabric tells those two apart by whether a card of the same model has joined.
func (e *evaluator) checkFabric(c card) {
	if !c.sample.FabricStatus.Valid {
		return
	}
	isOutside := c.sample.FabricStatus.Value == outsideFabric && !c.MIG.Value // MIG mode turns the links off
	holds := isOutside && slices.ContainsFunc(e.sameModelAs(&c), func(peer *card) bool { return peer.sample.FabricStatus == api.Some(0) })
	e.observe(c.reading("fabric_status", codeFabricDegraded, holds, "fabric_status is 3, and 0 on a card of the same model"))
}

// HasNoFabric reports whether a card has a fabric state, and yet the rules hold that it has no fabric to join.
func HasNoFabric(sample api.Sample, findings []api.Finding) bool {
	return sample.FabricStatus == api.Some(outsideFabric) && !slices.ContainsFunc(findings, func(f api.Finding) bool {
		return f.Code == codeFabricDegraded || slices.Contains(f.Related, codeFabricDegraded)
	})
}

// AwaitsFabric reports whether a card has yet to join its fabric. Only CUDA can say whether that stops a job.
func AwaitsFabric(samples []api.Sample) bool {
	return slices.ContainsFunc(samples, func(s api.Sample) bool { return s.Problem == nil && awaitsFabric(s) })
}

func awaitsFabric(s api.Sample) bool {
	return s.FabricState.Valid && s.FabricState.Value != "completed"
}

// fabric says which card still waits for the fabric, and for which it has failed.
func (s *Snapshot) fabric(cards []card) (waiting, failed string) {
	for _, c := range cards {
		switch state, status := c.sample.FabricState, c.sample.FabricStatus.Value; {
		case !s.isFresh(c) || !state.Valid:
		case awaitsFabric(c.sample):
			waiting = fmt.Sprintf("gpu %d: fabric_state is %s", c.Index, state.Value)
		case status != 0 && status != outsideFabric:
			failed = fmt.Sprintf("gpu %d: fabric_status is %d", c.Index, status)
		}
	}
	return waiting, failed
}
