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
	return links, c.countSleepingAsActive(links)
}

// ActiveLinks returns the numbers of the NVLinks that are active.
func ActiveLinks(links []api.NVLink) (numbers []uint32) {
	for _, link := range links {
		if link.Active {
			numbers = append(numbers, uint32(link.Link))
		}
	}
	return numbers
}

// countSleepingAsActive corrects the state of links that are saving power, which traffic wakes.
func (c *Card) countSleepingAsActive(links []api.NVLink) error {
	var inactive []fieldKey
	for _, link := range links {
		if !link.Active {
			inactive = append(inactive, fieldKey{nvml.FI_DEV_NVLINK_GET_STATE, uint32(link.Link)})
		}
	}
	states, err := c.fields(inactive)
	for i, link := range links {
		if states[fieldKey{nvml.FI_DEV_NVLINK_GET_STATE, uint32(link.Link)}] == nvml.NVLINK_STATE_SLEEP {
			links[i].Active = true
		}
	}
	return err
}

type fabricInfo struct {
	state  uint8
	status uint32
	// healthMask is 0 where the driver reports none of it.
	healthMask uint32
	clique     uint32
	cluster    [16]byte
}

// fabric calls a card unsupported that says it has no fabric.
func (c *Card) fabric() (info fabricInfo, err error) {
	if !c.hasOldFabricCall {
		info, err = get(c, "nvmlDeviceGetGpuFabricInfoV", func() (fabricInfo, nvml.Return) {
			f, code := c.handle.GetGpuFabricInfoV().V2()
			return fabricInfo{f.State, f.Status, f.HealthMask, f.CliqueId, f.ClusterUuid}, code
		})
		c.hasOldFabricCall = isAny(err, nvml.ERROR_FUNCTION_NOT_FOUND, nvml.ERROR_ARGUMENT_VERSION_MISMATCH)
	}
	if c.hasOldFabricCall {
		info, err = get(c, "nvmlDeviceGetGpuFabricInfo", func() (fabricInfo, nvml.Return) {
			f, code := c.handle.GetGpuFabricInfo()
			return fabricInfo{state: f.State, status: f.Status, clique: f.CliqueId, cluster: f.ClusterUuid}, code
		})
	}
	if err == nil && fabricState(info) == "" {
		err = errUnsupported
	}
	return info, err
}

func fabricState(info fabricInfo) string {
	switch info.state {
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
