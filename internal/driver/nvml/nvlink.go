package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// nvlinks tries every link the first time, since their numbers may have gaps, and then only those that exist.
func (c *Card) nvlinks() ([]api.NVLink, error) {
	candidates := c.nvlinkNumbers
	if candidates == nil {
		for link := range nvml.NVLINK_MAX_LINKS {
			candidates = append(candidates, link)
		}
	}
	var links []api.NVLink
	for _, link := range candidates {
		state, err := get(c, "nvmlDeviceGetNvLinkState", func() (nvml.EnableState, nvml.Return) { return c.handle.GetNvLinkState(link) })
		switch {
		case err == nil:
			links = append(links, api.NVLink{Link: link, Active: isEnabled(state)})
		case absenceOf(err) != api.Unsupported && !isAny(err, nvml.ERROR_INVALID_ARGUMENT):
			return nil, err
		}
	}
	if links == nil {
		return nil, errUnsupported
	}
	if c.nvlinkNumbers == nil {
		for _, link := range links {
			c.nvlinkNumbers = append(c.nvlinkNumbers, link.Link)
		}
	}
	return links, nil
}

// fabricOf calls a card unsupported that says it has no fabric.
func fabricOf(device nvml.Device) (nvml.GpuFabricInfo, nvml.Return) {
	info, code := device.GetGpuFabricInfo()
	if code == nvml.SUCCESS && fabricState(info) == "" {
		code = nvml.ERROR_NOT_SUPPORTED
	}
	return info, code
}

func fabricState(info nvml.GpuFabricInfo) string {
	switch info.State {
	case nvml.GPU_FABRIC_STATE_NOT_STARTED:
		return "not_started"
	case nvml.GPU_FABRIC_STATE_IN_PROGRESS:
		return "in_progress"
	case nvml.GPU_FABRIC_STATE_COMPLETED:
		return "completed"
	default:
		return ""
	}
}

func hasJoinedFabric(s *api.Sample) float64 {
	return oneIf(s.FabricStatus == api.Some(0))
}
