package api

import "encoding/json"

// UUID names a card as "GPU-…", or a MIG instance as "MIG-…". It is empty, and
// null in JSON, for a card that did not answer.
type UUID string

// MarshalJSON implements [json.Marshaler].
func (u UUID) MarshalJSON() ([]byte, error) {
	if u == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(u))
}

// Identity tells a card, or a MIG instance, from all others.
type Identity struct {
	// Index is NVML's, as nvidia-smi shows it. A MIG instance has its card's.
	Index int  `json:"index"`
	UUID  UUID `json:"uuid"`
	// ParentUUID is set for a MIG instance.
	ParentUUID    UUID             `json:"parent_uuid,omitempty"`
	Name          Optional[string] `json:"name"`
	PCI           Optional[string] `json:"pci"`
	Serial        Optional[string] `json:"serial"`
	VBIOS         Optional[string] `json:"vbios"`
	DriverVersion Optional[string] `json:"driver_version"`
}

// GPU holds the attributes of a card or a MIG instance.
type GPU struct {
	Identity
	// CUDAVersion is the newest that the driver supports.
	CUDAVersion Optional[string] `json:"cuda_version"`

	ComputeCapability Optional[string] `json:"compute_capability"`
	// SMArch is the compute capability as major × 10 + minor.
	SMArch                         Optional[int]  `json:"sm_arch"`
	SMCount                        Optional[int]  `json:"sm_count"`
	SharedMemoryPerSMBytes         Optional[int]  `json:"shared_memory_per_sm_bytes"`
	SharedMemoryPerBlockBytes      Optional[int]  `json:"shared_memory_per_block_bytes"`
	SharedMemoryPerBlockOptInBytes Optional[int]  `json:"shared_memory_per_block_opt_in_bytes"`
	CooperativeLaunch              Optional[bool] `json:"cooperative_launch"`

	Float16     Optional[bool] `json:"float16"`
	TensorCores Optional[bool] `json:"tensor_cores"`
	BFloat16    Optional[bool] `json:"bfloat16"`
	TF32        Optional[bool] `json:"tf32"`
	FP8         Optional[bool] `json:"fp8"`

	MemoryBytes        Optional[uint64] `json:"memory_bytes"`
	MemoryBusWidthBits Optional[int]    `json:"memory_bus_width_bits"`
	MaxMemoryClockMHz  Optional[int]    `json:"max_memory_clock_mhz"`
	MaxSMClockMHz      Optional[int]    `json:"max_sm_clock_mhz"`
	L2Bytes            Optional[int]    `json:"l2_bytes"`
	// Integrated is true where the GPU's memory is the host's.
	Integrated Optional[bool] `json:"integrated"`
	// Virtual is true for a vGPU, but not for a card passed through whole.
	Virtual Optional[bool] `json:"virtual"`

	// MaxPCIeGeneration and MaxPCIeWidth are what card and slot can do together.
	MaxPCIeGeneration     Optional[int] `json:"max_pcie_generation"`
	MaxPCIeWidth          Optional[int] `json:"max_pcie_width"`
	CardMaxPCIeGeneration Optional[int] `json:"card_max_pcie_generation"`

	// The pending modes take effect at the next reset.
	ECC         Optional[bool]        `json:"ecc"`
	PendingECC  Optional[bool]        `json:"pending_ecc"`
	MIG         Optional[bool]        `json:"mig"`
	PendingMIG  Optional[bool]        `json:"pending_mig"`
	ComputeMode Optional[ComputeMode] `json:"compute_mode"`

	// MIGInstance is set for a MIG instance, if the driver gives its ids.
	MIGInstance *MIGInstance `json:"mig_instance,omitempty"`

	// These are what a vendor asks for. ModuleID is the card's place on its baseboard.
	PartNumber     Optional[string] `json:"part_number"`
	ModuleID       Optional[int]    `json:"module_id"`
	InfoROMVersion Optional[string] `json:"inforom_version"`

	// MinorNumber is the N of /dev/nvidiaN, which need not be the index.
	MinorNumber Optional[int] `json:"minor_number"`
	NUMANode    Optional[int] `json:"numa_node"`
	// CPUAffinity lists the nearest CPUs, as in "0-31,64-95".
	CPUAffinity Optional[string] `json:"cpu_affinity"`

	// Unavailable gives the reason for each null, by its JSON key.
	Unavailable map[string]Absence `json:"unavailable"`
	// Problem is set if the card is lost, hung or cannot be read.
	Problem *Problem `json:"problem,omitempty"`
}

// MIGInstance places a MIG instance within its card.
type MIGInstance struct {
	GPUInstanceID     int `json:"gpu_instance_id"`
	ComputeInstanceID int `json:"compute_instance_id"`
}

// ComputeMode says who may make a context on a GPU.
type ComputeMode string

// The compute modes.
const (
	ComputeDefault          ComputeMode = "default"
	ComputeExclusiveProcess ComputeMode = "exclusive_process"
	ComputeProhibited       ComputeMode = "prohibited"
)

// List is what "gpud list" prints. MIG instances follow their card.
type List struct {
	GPUs  []GPU    `json:"gpus"`
	Notes []string `json:"notes,omitempty"`
	// AgeSeconds is set by the daemon: how long ago the stalest of the GPUs last answered it.
	AgeSeconds float64 `json:"age_seconds,omitempty"`
}
