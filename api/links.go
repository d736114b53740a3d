package api

// Route is the way that data takes between two GPUs, in the words of "nvidia-smi topo -m":
// "NV" and a count of NVLinks, as in "NV18", or one of the constants. It is empty if the driver does
// not say, and "NV" alone if the driver does not count the links.
type Route string

// The routes over PCIe, from the nearest to the farthest.
const (
	RoutePIX  Route = "PIX"  // through one PCIe switch
	RoutePXB  Route = "PXB"  // through several
	RoutePHB  Route = "PHB"  // through a host bridge
	RouteNode Route = "NODE" // between the host bridges of one NUMA node
	RouteSys  Route = "SYS"  // between NUMA nodes
)

// Reasons for which a direct copy over PCIe fails while one through the host is right. They are the node's, and no card's.
const (
	ReasonDirectCopyWrong Reason = "direct_copy_wrong"
	ReasonDirectCopyHung  Reason = "direct_copy_hung"
)

// PeerCopy is the measured copy from one GPU to another.
type PeerCopy struct {
	// To is the other GPU's index.
	To    int   `json:"to"`
	Route Route `json:"route"`
	// Direct is false if the GPUs have no access to each other's memory, so that copies go through the host's.
	Direct bool `json:"direct"`
	// Status is Warn if the copy was slow, and Fail if it was wrong.
	Status Status `json:"status"`
	// Reason is set unless the status is Pass. If it says that a direct copy failed, the rate is that through the host.
	Reason         Reason  `json:"reason,omitempty"`
	BytesPerSecond float64 `json:"bytes_per_second"`
	// LimitBytesPerSecond is what the route allows, if that is known.
	LimitBytesPerSecond float64 `json:"limit_bytes_per_second,omitempty"`
}

// NetworkPort is a port of an InfiniBand, RoCE or EFA adapter.
type NetworkPort struct {
	// Name is the adapter's and the port's number, as in "mlx5_0/1".
	Name string `json:"name"`
	// Kind is "infiniband", "roce" or "efa".
	Kind string `json:"kind"`
	// PCI is the adapter's address, and Model its board's id.
	PCI   string `json:"pci,omitempty"`
	Model string `json:"model,omitempty"`
	// Active is set if the port can carry traffic. A port with no cable is not, and that is no fault.
	Active        bool    `json:"active"`
	BitsPerSecond float64 `json:"bits_per_second,omitempty"`
	// Virtual marks a virtual function. Those are listed only on a machine that has no other port.
	Virtual bool `json:"virtual,omitempty"`
}
