package suite

// Keys of api.Check.Measurements that more than one package reads. Each speed is
// the best of at least two measurements.
const (
	WriteRate      = "write_bytes_per_second"
	VerifyRate     = "verify_bytes_per_second"
	PinRate        = "pin_bytes_per_second"
	Float32Rate    = "float32_flops"
	Float32Limit   = "float32_limit_flops"
	SMClock        = "sm_clock_mhz"
	MeanSMClock    = "mean_sm_clock_mhz"
	TensorRate     = "float16_from_registers_flops"
	BFloat16Rate   = "bfloat16_flops"
	FP8Rate        = "fp8_flops"
	TiledRate      = "tiled_product_flops"
	ToGPURate      = "to_gpu_bytes_per_second"
	ToHostRate     = "to_host_bytes_per_second"
	LinkRate       = "link_bytes_per_second"
	LinkWidth      = "link_width"
	LinkGeneration = "link_generation"
	SMCount        = "sm_count"
	MaxTemperature = "max_temperature_celsius"
	Pulsed         = "pulsed"          // 1 for a burn in pulses
	SlotWidth      = "slot_width"      // absent if it is hidden
	FarMemory      = "host_memory_far" // 1 if the copies had to cross sockets
	PeerRate       = "slowest_bytes_per_second"
	BusRate        = "bus_bytes_per_second" // of an all-reduce
)

// The margins of the speeds that vary most.
const (
	// HostCopyMargin covers copies into the host's memory, which differ by up to 25% from run to run.
	HostCopyMargin = 0.30
	// gpuCopyMargin covers copies to the GPU, which fall up to 8% below a card's median, and differ by up to 13% between cards.
	gpuCopyMargin = 0.25
	// BurnMargin covers cards at their power limit, where each finds a clock of its own.
	BurnMargin = 1 - SiblingFraction
)

// A Speed is one measurement of one check, of which more is better. Its key ends in its
// unit: "_flops" or "_bytes_per_second".
type Speed struct {
	Check, Key string
	// Name is what messages call it. A speed that has one is compared between GPUs of one model, on a
	// node and across nodes, and with a baseline.
	Name string
	// Limit is the key, in the same check, of the most that the card allows. LimitName says what that is.
	Limit, LimitName string
	// Revision must rise with any change to the kernels, sizes or timing that could move the figure.
	// Speeds of different revisions are not compared.
	Revision int
	// WideMargin is set where sound GPUs differ by more than the usual [Speed.Margin].
	WideMargin float64
	// Repeatable is set where that margin is for differences between cards, and not between one card's runs.
	Repeatable bool
	// OverLink has it compared only between equal PCIe links, with host memory equally near.
	OverLink bool
	// Metric, if set, names its Prometheus series.
	Metric, Help string
}

// Speeds is the table from which the comparisons, the metrics and their manual come.
var Speeds = []Speed{
	{
		Check: "memory", Key: WriteRate, Name: "memory write", Limit: PinRate, LimitName: "pin rate",
		Metric: "gpud_gpu_selftest_memory_write_bytes_per_second", Help: "How fast memory was written.",
	},
	{
		Check: "memory", Key: VerifyRate, Name: "memory read", Limit: PinRate, LimitName: "pin rate",
		Metric: "gpud_gpu_selftest_memory_read_bytes_per_second", Help: "How fast memory was read and verified.",
	},
	{
		Check: "memory", Key: PinRate,
		Metric: "gpud_gpu_selftest_memory_limit_bytes_per_second", Help: "What the memory's clock and bus width allow.",
	},
	{
		Check: "tensor", Key: TensorRate, Name: "tensor rate", Revision: 1,
		Metric: "gpud_gpu_selftest_tensor_flops", Help: "The float16 rate of the tensor cores.",
	},
	{Check: "tensor", Key: BFloat16Rate, Name: "bfloat16 rate"},
	{Check: "tensor", Key: FP8Rate, Name: "FP8 rate"},
	{Check: "tensor", Key: TiledRate, Name: "tiled product"},
	{
		Check: "sm", Key: Float32Rate, Name: "float32 rate", Limit: Float32Limit, LimitName: "peak rate",
		Metric: "gpud_gpu_selftest_float32_flops", Help: "The float32 rate of the SMs.",
	},
	{
		Check: "pcie", Key: ToGPURate, Name: "copy to GPU", Limit: LinkRate, LimitName: "link", OverLink: true, WideMargin: gpuCopyMargin, Repeatable: true,
		Metric: "gpud_gpu_selftest_copy_to_gpu_bytes_per_second", Help: "How fast the host's memory was copied to the card.",
	},
	{
		Check: "pcie", Key: ToHostRate, Name: "copy to host", Limit: LinkRate, LimitName: "link", Revision: 1, OverLink: true, WideMargin: HostCopyMargin,
		Metric: "gpud_gpu_selftest_copy_to_host_bytes_per_second", Help: "How fast the card's memory was copied to the host.",
	},
	{
		Check: "pcie", Key: LinkRate,
		Metric: "gpud_gpu_selftest_copy_limit_bytes_per_second", Help: "What the PCIe link allowed under load, or a narrower hop above it.",
	},
	{
		Check: "peer", Key: PeerRate, Revision: 1,
		Metric: "gpud_gpu_selftest_peer_copy_bytes_per_second", Help: "The slowest copy between this card and another.",
	},
	{
		Check: "allreduce", Key: BusRate, Name: "all-reduce bus bandwidth", WideMargin: 1 - SiblingFraction,
		Metric: "gpud_gpu_selftest_allreduce_bus_bytes_per_second", Help: "The bus bandwidth of an all-reduce among the cards that were tested together.",
	},
	{
		Check: "burn", Key: TensorRate, Name: "burn float16 rate", Revision: 1, WideMargin: BurnMargin,
		Metric: "gpud_gpu_burn_tensor_flops", Help: "The mean float16 rate of the tensor cores through a burn.",
	},
	{Check: "burn", Key: BFloat16Rate, Name: "burn bfloat16 rate", WideMargin: BurnMargin},
	{Check: "burn", Key: FP8Rate, Name: "burn FP8 rate", WideMargin: BurnMargin},
	{Check: "burn", Key: TiledRate, Name: "burn tiled product", WideMargin: BurnMargin},
}

// VerifiedOperations is the key of the count of results that a check compared.
const VerifiedOperations = "verified_operations"
