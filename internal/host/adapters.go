package host

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Ignored holds the patterns of the setting ignore_devices, as [path.Match] takes them.
type Ignored []string

// Has reports whether any of a device's names is ignored.
func (i Ignored) Has(names ...string) bool {
	for _, pattern := range i {
		for _, name := range names {
			if matches, _ := path.Match(pattern, name); matches && name != "" {
				return true
			}
		}
	}
	return false
}

// Exclusion says why an adapter is not read. It is empty if the adapter is.
type Exclusion string

// The exclusions.
const (
	ByIgnoreDevices Exclusion = "ignore_devices"
	AsManagement    Exclusion = "management"
	AsVirtual       Exclusion = "virtual"
	AsPassedThrough Exclusion = "passed_through"
)

// An Adapter is one PCI function of an InfiniBand, RoCE or EFA card.
type Adapter struct {
	// Name is as in "mlx5_0". It is empty if the function has no RDMA device here, as when a pod has taken it.
	Name string
	PCI  string
	// Virtual marks a virtual function. Those are read only on a machine that has no other adapter.
	Virtual  bool
	Excluded Exclusion
}

const adapterClass = "sys/class/infiniband"

// AdapterNames lists the RDMA devices. A machine with none is no error.
func AdapterNames() ([]string, error) {
	entries, err := os.ReadDir(Path(adapterClass))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return namesOf(entries), err
}

func namesOf(entries []os.DirEntry) (names []string) {
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func list(dir string) []string {
	entries, _ := os.ReadDir(dir)
	return namesOf(entries)
}

// addressOf follows a "device" link. A software device has no address.
func addressOf(link string) string {
	target, _ := os.Readlink(link)
	if address := filepath.Base(target); isAddress(address) {
		return address
	}
	return ""
}

// listAdapters asks no adapter's firmware, so it cannot block. A management port that is
// down holds no route, so it goes by the earlier list too.
func listAdapters(ignored Ignored, earlier []Adapter) ([]Adapter, error) {
	names, err := AdapterNames()
	var adapters []Adapter
	for _, name := range names {
		adapters = append(adapters, Adapter{Name: name, PCI: addressOf(Path(adapterClass, name, "device"))})
	}
	for _, driver := range []string{"mlx5_core", "efa", "vfio-pci"} {
		for _, address := range list(Path("sys/bus/pci/drivers", driver)) {
			if !isAddress(address) || slices.ContainsFunc(adapters, func(a Adapter) bool { return a.PCI == address }) {
				continue
			}
			a := Adapter{PCI: address}
			if driver == "vfio-pci" {
				a.Excluded = AsPassedThrough
			}
			adapters = append(adapters, a)
		}
	}
	if adapters == nil {
		return nil, err
	}

	management := managementAddresses()
	for _, a := range earlier {
		if a.Excluded == AsManagement {
			management = append(management, a.PCI)
		}
	}
	for i := range adapters {
		a := &adapters[i]
		switch {
		case a.Excluded != "":
		case ignored.Has(a.Name, a.PCI):
			a.Excluded = ByIgnoreDevices
		case a.PCI != "" && slices.Contains(management, a.PCI):
			a.Excluded = AsManagement
		default:
			a.Virtual = isVirtualFunction(a.dir())
		}
	}
	if slices.ContainsFunc(adapters, func(a Adapter) bool { return a.Excluded == "" && !a.Virtual }) {
		for i, a := range adapters {
			if a.Virtual {
				adapters[i].Excluded = AsVirtual
			}
		}
	}
	return adapters, err
}

func (a Adapter) dir() string {
	if a.Name == "" {
		return Path("sys/bus/pci/devices", a.PCI)
	}
	return Path(adapterClass, a.Name, "device")
}

// IsRead reports whether the adapter's ports are.
func (a Adapter) IsRead() bool {
	return a.Name != "" && a.Excluded == ""
}

// ID is the name that stays when udev renames an adapter.
func (a Adapter) ID() string {
	return cmp.Or(a.PCI, a.Name)
}

// isVirtualFunction also knows those of NVIDIA's cards by their ids, since a guest sees no physical function.
func isVirtualFunction(dir string) bool {
	if _, err := os.Lstat(dir + "/physfn"); err == nil {
		return true
	}
	const mellanox = "0x15b3"
	ids := []string{"0x1004", "0x1012", "0x1014", "0x1016", "0x1018", "0x101a", "0x101c", "0x101e", "0xa2d3"}
	return slices.Contains(ids, read(dir+"/device")) && read(dir+"/vendor") == mellanox
}
