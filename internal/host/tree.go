package host

import (
	"os"
	"path/filepath"
	"strings"
)

// deviceDir is a PCI function's directory, beneath those of its bridges.
func deviceDir(address string) string {
	link := Path("sys/bus/pci/devices", address)
	target, err := os.Readlink(link)
	switch {
	case err != nil:
		return link
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(filepath.Dir(link), target)
}

// bridgesAbove lists the directories of the bridges above a function's, starting with its slot.
// top is the one that holds them all: that of the host bridge, if sysfs shows one.
func bridgesAbove(dir string) (bridges []string, top string) {
	for top = filepath.Dir(dir); isAddress(filepath.Base(top)); top = filepath.Dir(top) {
		bridges = append(bridges, top)
	}
	return bridges, top
}

func isAddress(name string) bool {
	return strings.Count(name, ":") == 2 && !strings.HasPrefix(name, "pci")
}
