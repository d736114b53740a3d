package nvml

import (
	"math"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// The kinds of PCIe error that have rules of their own.
const (
	PCIeReceiver = "receiver"
	PCIeNonFatal = "non_fatal"
	PCIeFatal    = "fatal"
)

// An errorKind names a counter. Its id is a field's, except in [ampereErrors].
type errorKind struct {
	name string
	id   uint32
}

var (
	pcieErrors = []errorKind{
		{"correctable", nvml.FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS},
		{PCIeReceiver, nvml.FI_DEV_PCIE_COUNT_RECEIVER_ERROR},
		{"bad_tlp", nvml.FI_DEV_PCIE_COUNT_BAD_TLP},
		{"bad_dllp", nvml.FI_DEV_PCIE_COUNT_BAD_DLLP},
		{"lcrc", nvml.FI_DEV_PCIE_COUNT_LCRC_ERROR},
		{"replay_rollover", nvml.FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER},
		{PCIeNonFatal, nvml.FI_DEV_PCIE_COUNT_NON_FATAL_ERROR},
		{PCIeFatal, nvml.FI_DEV_PCIE_COUNT_FATAL_ERROR},
	}
	c2cErrors = []errorKind{
		{"crc", nvml.FI_DEV_C2C_LINK_ERROR_INTR},
		{"replay", nvml.FI_DEV_C2C_LINK_ERROR_REPLAY},
		{"repeated_replay", nvml.FI_DEV_C2C_LINK_ERROR_REPLAY_B2B},
	}
	// ampereErrors are those of nvmlDeviceGetNvLinkErrorCounter, which older cards have too.
	ampereErrors = []errorKind{
		{"replay", uint32(nvml.NVLINK_ERROR_DL_REPLAY)},
		{"recovery", uint32(nvml.NVLINK_ERROR_DL_RECOVERY)},
		{"crc", uint32(nvml.NVLINK_ERROR_DL_CRC_FLIT)},
		{"data_crc", uint32(nvml.NVLINK_ERROR_DL_CRC_DATA)},
		{"ecc", uint32(nvml.NVLINK_ERROR_DL_ECC_DATA)},
	}
	hopperErrors = []errorKind{
		{"replay", nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY},
		{"recovery", nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY},
		{"crc", nvml.FI_DEV_NVLINK_ERROR_DL_CRC},
	}
	blackwellErrors = []errorKind{
		{"receive", nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS},
		{"malformed", nvml.FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS},
		{"overrun", nvml.FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS},
		{"remote", nvml.FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS},
		{"general", nvml.FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS},
		{"integrity", nvml.FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS},
		{"recovery", nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS},
		{"effective", nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS},
		{"symbol", nvml.FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS},
	}
	bitErrorRates = []errorKind{
		{"effective", nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_BER},
		{"symbol", nvml.FI_DEV_NVLINK_COUNT_SYMBOL_BER},
	}
)

// IsRoutineNVLinkError reports whether a sound link has a few errors of this kind, which it corrects or which
// are another link's. The other kinds lose data or stop the link.
func IsRoutineNVLinkError(kind string) bool {
	return slices.Contains([]string{"replay", "crc", "data_crc", "ecc", "effective", "remote"}, kind)
}

// keysOf names each kind's field on each link.
func keysOf(kinds []errorKind, links ...uint32) (keys []fieldKey) {
	for _, kind := range kinds {
		for _, link := range links {
			keys = append(keys, fieldKey{kind.id, link})
		}
	}
	return keys
}

// countsOf adds up the links' values, for each kind that the card has.
func countsOf(kinds []errorKind, values map[fieldKey]uint64) (counts []api.ErrorCount, _ error) {
	for _, kind := range kinds {
		count := api.ErrorCount{Kind: kind.name}
		isSupported := false
		for link := range nvml.NVLINK_MAX_LINKS {
			value, has := values[fieldKey{kind.id, uint32(link)}]
			isSupported = isSupported || has
			if value > 0 {
				count.Count += value
				count.Links = append(count.Links, api.LinkCount{Link: link, Count: value})
			}
		}
		if isSupported {
			counts = append(counts, count)
		}
	}
	if counts == nil {
		return nil, errUnsupported
	}
	return counts, nil
}

func (c *Card) pcieErrors() ([]api.ErrorCount, error) {
	values, err := c.fields(keysOf(pcieErrors, 0))
	if err != nil {
		return nil, err
	}
	counts, err := countsOf(pcieErrors, values)
	for i := range counts {
		counts[i].Links = nil // there is only one
	}
	return counts, err
}

// c2cErrors is empty for a card that has no such link.
func (c *Card) c2cErrors() ([]api.ErrorCount, error) {
	if !c.ChipToChip() {
		return []api.ErrorCount{}, c.Err()
	}
	linkCount := fieldKey{id: nvml.FI_DEV_C2C_LINK_COUNT}
	values, err := c.fields([]fieldKey{linkCount})
	if err != nil {
		return nil, err
	}
	var links []uint32
	for link := range min(values[linkCount], nvml.NVLINK_MAX_LINKS) {
		links = append(links, uint32(link))
	}
	values, err = c.fields(keysOf(c2cErrors, links...))
	if err != nil {
		return nil, err
	}
	return countsOf(c2cErrors, values)
}

// A linkCache holds Blackwell's fields for each link, and their sums as they were when those were read.
type linkCache struct {
	links  []uint32
	sums   map[uint32]uint64
	values map[fieldKey]uint64
}

// allLinks is the scope that gives a field's sum.
const allLinks = math.MaxUint32

// read asks link by link only for the fields whose sums have changed. A sound card then costs an eighteenth as much.
func (cache *linkCache) read(c *Card, kinds []errorKind, links []uint32) (map[fieldKey]uint64, error) {
	if !slices.Equal(cache.links, links) {
		*cache = linkCache{links: links, sums: map[uint32]uint64{}, values: map[fieldKey]uint64{}}
	}
	sums, err := c.fields(keysOf(kinds, allLinks))
	if err != nil {
		return nil, err
	}
	var changed []errorKind
	for _, kind := range kinds {
		sum, hasSum := sums[fieldKey{kind.id, allLinks}]
		if !hasSum || sum != cache.sums[kind.id] {
			changed = append(changed, kind)
		} else if sum == 0 {
			cache.values[fieldKey{kind.id, links[0]}] = 0
		}
	}
	values, err := c.fields(keysOf(changed, links...))
	if err != nil {
		return nil, err
	}
	for key, value := range values {
		cache.values[key] = value
		cache.sums[key.id] = sums[fieldKey{key.id, allLinks}]
	}
	return cache.values, nil
}

// nvlinkErrors reads whichever generation of counters the first link answers to.
func (c *Card) nvlinkErrors(links []uint32) ([]api.ErrorCount, error) {
	if c.nvlinkKinds == nil {
		blackwell := fieldKey{blackwellErrors[0].id, links[0]}
		hopper := fieldKey{hopperErrors[0].id, links[0]}
		answers, err := c.fields([]fieldKey{blackwell, hopper})
		if err != nil {
			return nil, err
		}
		c.nvlinkKinds = ampereErrors
		if _, has := answers[blackwell]; has {
			c.nvlinkKinds = blackwellErrors
		} else if _, has := answers[hopper]; has {
			c.nvlinkKinds = hopperErrors
		}
	}
	var values map[fieldKey]uint64
	var err error
	switch c.nvlinkKinds[0] {
	case blackwellErrors[0]:
		values, err = c.linkCache.read(c, blackwellErrors, links)
	case hopperErrors[0]:
		values, err = c.fields(keysOf(hopperErrors, links...))
	default:
		values, err = c.nvlinkErrorCounters(links)
	}
	if err != nil {
		return nil, err
	}
	return countsOf(c.nvlinkKinds, values)
}

// nvlinkErrorCounters takes a call for each link and kind, and drops the kinds that the card lacks.
func (c *Card) nvlinkErrorCounters(links []uint32) (map[fieldKey]uint64, error) {
	values := map[fieldKey]uint64{}
	for _, key := range keysOf(ampereErrors, links...) {
		if c.unsupportedCounters&(1<<key.id) != 0 {
			continue
		}
		value, err := get(c, "nvmlDeviceGetNvLinkErrorCounter", func() (uint64, nvml.Return) {
			return c.handle.GetNvLinkErrorCounter(int(key.scope), nvml.NvLinkErrorCounter(key.id))
		})
		switch {
		case err == nil:
			values[key] = value
		case isUnsupported(err), isAny(err, nvml.ERROR_INVALID_ARGUMENT):
			c.unsupportedCounters |= 1 << key.id
		default:
			return nil, err
		}
	}
	return values, nil
}

// nvlinkBitErrorRates gives the worst link's rate of each kind.
func (c *Card) nvlinkBitErrorRates(links []uint32) (rates []api.BitErrorRate, _ error) {
	values, err := c.linkCache.read(c, bitErrorRates, links)
	if err != nil {
		return nil, err
	}
	for _, kind := range bitErrorRates {
		worst := api.BitErrorRate{Kind: kind.name, Rate: -1}
		for _, link := range links {
			if coded, has := values[fieldKey{kind.id, link}]; has && bitErrorRateOf(coded) > worst.Rate {
				worst.Link = int(link)
				worst.Rate = bitErrorRateOf(coded)
			}
		}
		if worst.Rate >= 0 {
			rates = append(rates, worst)
		}
	}
	if rates == nil {
		return nil, errUnsupported
	}
	return rates, nil
}

// bitErrorRateOf decodes a mantissa and a negative exponent of ten. The driver writes zero as 15e-255.
func bitErrorRateOf(coded uint64) float64 {
	mantissa, exponent := coded>>8&0xf, coded&0xff
	if exponent == 0xff {
		return 0
	}
	return float64(mantissa) / math.Pow10(int(exponent))
}

// ofActiveLinks makes a getter of something that only an active NVLink has. Its list is empty while none is.
// A link that is training may call its counters unsupported, and would then never be asked again.
func ofActiveLinks[T any](name string, nvlinks getter[[]api.NVLink], read func(*Card, []uint32) ([]T, error)) getter[[]T] {
	return func(s *Sampler) result[[]T] {
		all := nvlinks(s)
		if all.err != nil && !isUnsupported(all.err) {
			return result[[]T]{err: all.err}
		}
		active := ActiveLinks(all.value)
		if active == nil {
			return result[[]T]{value: []T{}}
		}
		return pacedAt(halfMinutely, name, func(c *Card) ([]T, error) { return read(c, active) })(s)
	}
}
