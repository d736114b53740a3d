package host

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A DIMM is a module of the host's memory, with its errors since the boot. Those that
// the kernel could place on no module are under their controller's name, as in "mc1".
type DIMM struct {
	Name                       string
	Correctable, Uncorrectable uint64
}

const controllers = "sys/devices/system/edac/mc"

func hasUncorrectableMemory() bool {
	return slices.ContainsFunc(list(Path(controllers)), func(name string) bool {
		count, _ := readNumber(Path(controllers, name, "ue_count"))
		return count > 0
	})
}

func readDIMMs() (dimms []DIMM, err error) {
	if _, err := os.Stat(Path("sys/devices/system")); err != nil {
		return nil, nil // all of sysfs is hidden
	}
	add := func(name, dir, correctable, uncorrectable string) error {
		corrected, correctedErr := readNumber(filepath.Join(dir, correctable))
		uncorrected, uncorrectedErr := readNumber(filepath.Join(dir, uncorrectable))
		if err := cmp.Or(correctedErr, uncorrectedErr); err != nil {
			return err
		}
		// The ranks of one module share its label.
		i := slices.IndexFunc(dimms, func(d DIMM) bool { return d.Name == name })
		if i < 0 {
			i = len(dimms)
			dimms = append(dimms, DIMM{Name: name})
		}
		dimms[i].Correctable += corrected
		dimms[i].Uncorrectable += uncorrected
		return nil
	}
	root := Path(controllers)
	for _, controller := range list(root) {
		if !strings.HasPrefix(controller, "mc") {
			continue
		}
		dir := filepath.Join(root, controller)
		hasModules := false
		for _, module := range list(dir) {
			if !strings.HasPrefix(module, "dimm") && !strings.HasPrefix(module, "rank") {
				continue
			}
			name := cmp.Or(read(filepath.Join(dir, module, "dimm_label")), controller+"/"+module)
			moduleErr := add(name, filepath.Join(dir, module), "dimm_ce_count", "dimm_ue_count")
			hasModules = hasModules || moduleErr == nil
			err = cmp.Or(err, moduleErr)
		}
		if hasModules {
			_ = add(controller, dir, "ce_noinfo_count", "ue_noinfo_count") // not every driver has these
		} else {
			err = cmp.Or(err, add(controller, dir, "ce_count", "ue_count"))
		}
	}
	if dimms == nil && err == nil {
		err = errors.New("the kernel has no EDAC memory controller")
	}
	return dimms, err
}
