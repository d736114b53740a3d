package host

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

// A Device is a GPU or a network adapter, with its way to the CPU.
type Device struct {
	Address string
	IsGPU   bool
	// Links has the device's own, and then that of each bridge above it.
	Links []Link
	// SMMU names the Arm IOMMU that the device is behind, as the kernel log does.
	SMMU string
}

// A Link is one end of a PCIe link, with the errors that it has reported since the boot (AER).
type Link struct {
	Address                      string
	Correctable, NonFatal, Fatal api.Optional[uint64]
}

// A linkReader reads a bridge once, however many devices are beneath it.
type linkReader struct {
	ignored Ignored
	// read is nil if no counts are wanted.
	read map[string]Link
}

func (r linkReader) device(address string, isGPU bool) Device {
	d := Device{Address: address, IsGPU: isGPU}
	dir := deviceDir(address)
	// The link is as in "../../../platform/arm-smmu-v3.1.auto/iommu/smmu3.0x11000000".
	if target, err := os.Readlink(dir + "/iommu"); err == nil && strings.HasPrefix(filepath.Base(target), "smmu") {
		d.SMMU = filepath.Base(filepath.Dir(filepath.Dir(target)))
	}
	bridges, _ := bridgesAbove(dir)
	for _, dir := range slices.Insert(bridges, 0, dir) {
		if !r.ignored.Has(filepath.Base(dir)) {
			d.Links = append(d.Links, r.link(dir))
		}
	}
	return d
}

func (r linkReader) link(dir string) Link {
	if r.read == nil {
		return Link{Address: filepath.Base(dir)}
	}
	l, isRead := r.read[dir]
	if !isRead {
		l = Link{
			Address:     filepath.Base(dir),
			Correctable: aerTotal(read(dir+"/aer_dev_correctable"), "TOTAL_ERR_COR"),
			NonFatal:    aerTotal(read(dir+"/aer_dev_nonfatal"), "TOTAL_ERR_NONFATAL"),
			Fatal:       aerTotal(read(dir+"/aer_dev_fatal"), "TOTAL_ERR_FATAL"),
		}
		r.read[dir] = l
	}
	return l
}

// aerTotal reads the last line of a file whose others give each kind of error.
func aerTotal(text, label string) api.Optional[uint64] {
	_, number, _ := strings.Cut(text, label+" ")
	total, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return api.Optional[uint64]{}
	}
	return api.Some(total)
}
