package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
)

// notWatched names the readings that the rules lack, and the cards that lack them.
func (s *Snapshot) notWatched(cards []card) []string {
	lines := []string{}
	// Any one of a subject's readings will do: a card remaps rows or retires pages, never both.
	for _, subject := range nvml.Subjects() {
		lacking := map[api.Absence][]int{}
		for _, c := range cards {
			if s.isFresh(c) && !slices.ContainsFunc(subject.Keys, func(key string) bool { return c.sample.Unavailable[key] == "" }) {
				why := c.sample.Unavailable[subject.Keys[0]]
				lacking[why] = append(lacking[why], c.Index)
			}
		}
		for _, why := range []api.Absence{api.Failed, api.Denied, api.Unsupported} {
			if lacking[why] != nil && (why != api.Unsupported || !subject.MayLack) {
				lines = append(lines, fmt.Sprintf("%s on gpu %s: %s", subject.Name, format.Ranges(lacking[why]), why))
			}
		}
	}
	if s.Confined && len(s.unclaimedSlots(cards)) > 0 && len(cards) > 0 {
		lines = append(lines, "the machine's other GPUs: they belong to other containers or jobs")
	}
	if p := s.DriverProblem; p != nil && s.Problem == nil && !hasCode(p, startFailures...) && !hasCode(p, api.ReasonVersionMismatch, api.ReasonFabricNotReady, api.ReasonStarting) {
		lines = append(lines, "whether CUDA starts: "+p.Message)
	}
	return lines
}

// hardwareGaps names what the kernel keeps no count of.
func (s *Snapshot) hardwareGaps(cards []card) (lines []string) {
	var gpus []int
	adapters := 0
	for _, d := range s.Hardware.Devices {
		if len(d.Links) > 0 && d.Links[0].Correctable.Valid && d.Links[0].NonFatal.Valid && d.Links[0].Fatal.Valid {
			continue
		}
		if !d.IsGPU {
			adapters++
		} else if c := cardAt(cards, d.Address); c != nil {
			gpus = append(gpus, c.Index)
		}
	}
	var places []string
	if gpus != nil {
		places = append(places, "gpu "+format.Ranges(gpus))
	}
	if adapters > 0 {
		places = append(places, format.Count(adapters, "network adapter"))
	}
	if places != nil {
		lines = append(lines, "the kernel's counts of PCIe errors on "+strings.Join(places, " and ")+": sysfs has none that can be read")
	}
	if err := s.Hardware.MemoryErr; err != nil {
		lines = append(lines, "the counts of the host's memory errors: "+err.Error())
	}
	return lines
}

func (s *Snapshot) networkGaps() []string {
	if s.justBooted() && !s.Network.Time.IsZero() && (len(s.Network.Ports) > 0 || s.ExpectNetworkPorts > 0) {
		return append(slices.Clip(s.Network.NotWatched), "the network ports: they may take five minutes from the boot to come up")
	}
	return s.Network.NotWatched
}
