package nvml

import (
	"fmt"
	"math/bits"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/host"
)

// Identify reads only what tells the card from others. All else is unavailable.
func (c *Card) Identify() api.GPU {
	g := Unreadable(c.index, nil)
	g.Identity = c.identity(g.Unavailable)
	return g
}

func (c *Card) identity(unavailable map[string]api.Absence) api.Identity {
	card := c.whole()
	id := api.Identity{Index: c.index}
	id.UUID = reading[api.UUID](unavailable, "uuid")(c.uuid()).Value
	if c.parent != nil {
		id.ParentUUID, _ = card.uuid()
	}
	id.Name = reading[string](unavailable, "name")(get(c, "nvmlDeviceGetName", c.handle.GetName))
	pci, err := get(card, "nvmlDeviceGetPciInfo_v3", card.handle.GetPciInfo)
	id.PCI = reading[string](unavailable, "pci")(fmt.Sprintf("%04x:%02x:%02x.0", pci.Domain, pci.Bus, pci.Device), err)
	id.Serial = reading[string](unavailable, "serial")(get(card, "nvmlDeviceGetSerial", card.handle.GetSerial))
	id.VBIOS = reading[string](unavailable, "vbios")(get(card, "nvmlDeviceGetVbiosVersion", card.handle.GetVbiosVersion))
	id.DriverVersion = reading[string](unavailable, "driver_version")(ofNode(card, "nvmlSystemGetDriverVersion", nvml.SystemGetDriverVersion))
	return id
}

// Attributes reads all that NVML knows of the card. [AddCUDA] supplies the rest.
// The error is set if the card is unusable, and is then its Problem too.
func (c *Card) Attributes() (api.GPU, error) {
	return c.Complete(c.Identify())
}

// Complete is Attributes for a card that has been identified already.
func (c *Card) Complete(g api.GPU) (api.GPU, error) {
	c.whole().readMaxClocks(&g)
	c.whole().readBoard(&g)
	return c.CompleteBrief(g)
}

// CompleteBrief is Complete without the [SlowAttributes], which take the driver milliseconds
// to find, and play no part in choosing or judging a card.
func (c *Card) CompleteBrief(g api.GPU) (api.GPU, error) {
	c.whole().readCapability(&g)
	c.readMemory(&g)
	c.whole().readTopology(&g)
	c.whole().readModes(&g)
	AddCUDA(&g, nil, api.Failed)
	if c.parent != nil {
		c.readInstance(&g)
	}

	err := c.Err()
	if err == nil && g.UUID == "" {
		_, err = c.uuid()
	}
	if err != nil {
		g.Problem = Explain(err)
	}
	return g, err
}

// Unreadable describes a card of which only the index is known.
func Unreadable(index int, problem *api.Problem) api.GPU {
	card := Absent()
	g := api.GPU{Unavailable: map[string]api.Absence{}}
	g.Identity = card.identity(g.Unavailable)
	g, _ = card.Complete(g)
	g.Index = index
	g.Problem = problem
	return g
}

// Absent returns a card whose every reading fails.
func Absent() *Card {
	return &Card{handle: noHandle{}, index: WholeNode, fatal: Error(nvml.ERROR_NOT_FOUND)}
}

// noHandle stands where a card has none. Its methods are never called.
type noHandle struct{ nvml.Device }

func (c *Card) uuid() (api.UUID, error) {
	uuid, err := get(c, "nvmlDeviceGetUUID", c.handle.GetUUID)
	return api.UUID(uuid), err
}

// pair adapts a getter of two values, such as a current and a pending mode.
func pair[T any](f func() (T, T, nvml.Return)) func() ([2]T, nvml.Return) {
	return func() ([2]T, nvml.Return) {
		first, second, code := f()
		return [2]T{first, second}, code
	}
}

func (c *Card) readCapability(g *api.GPU) {
	version, err := ofNode(c, "nvmlSystemGetCudaDriverVersion", nvml.SystemGetCudaDriverVersion)
	g.CUDAVersion = reading[string](g.Unavailable, "cuda_version")(fmt.Sprintf("%d.%d", version/1000, version%1000/10), err)
	capability, err := get(c, "nvmlDeviceGetCudaComputeCapability", pair(c.handle.GetCudaComputeCapability))
	setArch(g, 10*capability[0]+capability[1], err)
}

func setArch(g *api.GPU, arch int, err error) {
	g.ComputeCapability = reading[string](g.Unavailable, "compute_capability")(fmt.Sprintf("%d.%d", arch/10, arch%10), err)
	g.SMArch = reading[int](g.Unavailable, "sm_arch")(arch, err)
	g.Float16 = reading[bool](g.Unavailable, "float16")(arch >= 53, err)
	g.TensorCores = reading[bool](g.Unavailable, "tensor_cores")(arch >= 70, err)
	g.BFloat16 = reading[bool](g.Unavailable, "bfloat16")(arch >= 80, err)
	g.TF32 = reading[bool](g.Unavailable, "tf32")(arch >= 80, err)
	g.FP8 = reading[bool](g.Unavailable, "fp8")(arch >= 89, err)
}

// SlowAttributes lists their JSON keys.
func SlowAttributes() []string {
	return []string{"max_sm_clock_mhz", "max_memory_clock_mhz", "part_number", "module_id", "inforom_version"}
}

func (c *Card) readBoard(g *api.GPU) {
	g.PartNumber = reading[string](g.Unavailable, "part_number")(get(c, "nvmlDeviceGetBoardPartNumber", c.handle.GetBoardPartNumber))
	g.ModuleID = reading[int](g.Unavailable, "module_id")(get(c, "nvmlDeviceGetModuleId", c.handle.GetModuleId))
	g.InfoROMVersion = reading[string](g.Unavailable, "inforom_version")(get(c, "nvmlDeviceGetInforomImageVersion", c.handle.GetInforomImageVersion))
}

func (c *Card) readMaxClocks(g *api.GPU) {
	g.MaxSMClockMHz = reading[int](g.Unavailable, "max_sm_clock_mhz")(c.maxClock(nvml.CLOCK_SM))
	g.MaxMemoryClockMHz = reading[int](g.Unavailable, "max_memory_clock_mhz")(c.maxClock(nvml.CLOCK_MEM))
}

func (c *Card) maxClock(clock nvml.ClockType) (int, error) {
	megahertz, err := get(c, "nvmlDeviceGetMaxClockInfo", func() (uint32, nvml.Return) { return c.handle.GetMaxClockInfo(clock) })
	return int(megahertz), err
}

func (c *Card) readMemory(g *api.GPU) {
	memory, err := c.memory()
	g.MemoryBytes = reading[uint64](g.Unavailable, "memory_bytes")(memory.total, err)
	card := c.whole()
	width, err := get(card, "nvmlDeviceGetMemoryBusWidth", card.handle.GetMemoryBusWidth)
	g.MemoryBusWidthBits = reading[int](g.Unavailable, "memory_bus_width_bits")(int(width), err)
}

func (c *Card) readTopology(g *api.GPU) {
	link, err := c.MaxLink()
	g.MaxPCIeGeneration = reading[int](g.Unavailable, "max_pcie_generation")(link.Generation, err)
	g.MaxPCIeWidth = reading[int](g.Unavailable, "max_pcie_width")(link.Width, err)
	g.CardMaxPCIeGeneration = reading[int](g.Unavailable, "card_max_pcie_generation")(
		get(c, "nvmlDeviceGetGpuMaxPcieLinkGeneration", c.handle.GetGpuMaxPcieLinkGeneration))
	g.MinorNumber = reading[int](g.Unavailable, "minor_number")(get(c, "nvmlDeviceGetMinorNumber", c.handle.GetMinorNumber))
	g.Virtual = reading[bool](g.Unavailable, "virtual")(c.Virtual())

	// NVML knows the node only where the GPU's own memory is one.
	node, known := host.NUMANode(g.PCI.Value)
	err = nil
	if !known {
		node, err = get(c, "nvmlDeviceGetNumaNodeId", c.handle.GetNumaNodeId)
	}
	g.NUMANode = reading[int](g.Unavailable, "numa_node")(node, err)
	cpus, err := c.NearCPUs(g.PCI.Value)
	g.CPUAffinity = reading[string](g.Unavailable, "cpu_affinity")(format.Ranges(cpus), err)
}

func (c *Card) readInstance(g *api.GPU) {
	if slice, err := get(c, "nvmlDeviceGetAttributes_v2", c.handle.GetAttributes); err == nil {
		g.SMCount = reading[int](g.Unavailable, "sm_count")(int(slice.MultiprocessorCount), nil)
	}
	gpuInstance, err := get(c, "nvmlDeviceGetGpuInstanceId", c.handle.GetGpuInstanceId)
	computeInstance, computeErr := get(c, "nvmlDeviceGetComputeInstanceId", c.handle.GetComputeInstanceId)
	if err == nil && computeErr == nil {
		g.MIGInstance = &api.MIGInstance{GPUInstanceID: gpuInstance, ComputeInstanceID: computeInstance}
	}
}

func (c *Card) migMode() ([2]int, error) {
	return get(c, "nvmlDeviceGetMigMode", pair(c.handle.GetMigMode))
}

func (c *Card) eccMode() ([2]nvml.EnableState, error) {
	return get(c, "nvmlDeviceGetEccMode", pair(c.handle.GetEccMode))
}

func (c *Card) computeMode() (nvml.ComputeMode, error) {
	return get(c, "nvmlDeviceGetComputeMode", c.handle.GetComputeMode)
}

func (c *Card) readModes(g *api.GPU) {
	ecc, err := c.eccMode()
	g.ECC = reading[bool](g.Unavailable, "ecc")(ecc[0] == nvml.FEATURE_ENABLED, err)
	g.PendingECC = reading[bool](g.Unavailable, "pending_ecc")(ecc[1] == nvml.FEATURE_ENABLED, err)
	mig, err := c.migMode()
	g.MIG = reading[bool](g.Unavailable, "mig")(mig[0] == nvml.DEVICE_MIG_ENABLE, err)
	g.PendingMIG = reading[bool](g.Unavailable, "pending_mig")(mig[1] == nvml.DEVICE_MIG_ENABLE, err)

	code, err := c.computeMode()
	mode := api.ComputeExclusiveProcess
	switch code {
	case nvml.COMPUTEMODE_DEFAULT:
		mode = api.ComputeDefault
	case nvml.COMPUTEMODE_PROHIBITED:
		mode = api.ComputeProhibited
	}
	g.ComputeMode = reading[api.ComputeMode](g.Unavailable, "compute_mode")(mode, err)
}

// Virtual reports whether this is a vGPU, which shares its card with other guests.
func (c *Card) Virtual() (bool, error) {
	mode, err := get(c, "nvmlDeviceGetVirtualizationMode", c.whole().handle.GetVirtualizationMode)
	return mode == nvml.GPU_VIRTUALIZATION_MODE_VGPU, err
}

// NearCPUs lists, in order, the CPUs on the socket of the card with this PCI address.
func (c *Card) NearCPUs(pci string) ([]int, error) {
	// NVML takes over 10 ms to work out what the kernel knows.
	if cpus := host.LocalCPUs(pci); len(cpus) > 0 && c.Err() == nil {
		return cpus, nil
	}
	// go-nvml returns a word for every eight of these, so the mask covers eight times as many.
	const cpusAskedFor = 1024
	mask, err := get(c, "nvmlDeviceGetCpuAffinity", func() ([]uint, nvml.Return) {
		return c.whole().handle.GetCpuAffinity(cpusAskedFor)
	})
	var cpus []int
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			cpus = append(cpus, i*bits.UintSize+bits.TrailingZeros(word))
		}
	}
	return cpus, err
}
