package host

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/format"
)

// FuzzFiles puts one text in each file of /proc and /sys that is parsed.
func FuzzFiles(f *testing.F) {
	for _, seed := range []string{"0-3,8,10-11", "1", "-1", "91.25 700.10", "NVRM version: NVIDIA UNIX Kernel Module  550.90.07  Fri", "0-65535,0-65535", "3,1", "-5 1"} {
		f.Add(seed)
	}
	const address = "0000:0a:00.0"
	f.Setenv("GPUD_HOST_ROOT", f.TempDir())
	device := "sys/bus/pci/devices/" + address
	for _, name := range []string{device + "/local_cpulist", device + "/numa_node", "proc/uptime", "proc/driver/nvidia/version"} {
		if err := os.MkdirAll(filepath.Dir(Path(name)), 0o755); err != nil {
			f.Fatal(err)
		}
		if err := os.Symlink(Path("text"), Path(name)); err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		write := func(text string) {
			if err := os.WriteFile(Path("text"), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		write(text)
		if node, ok := NUMANode(address); ok && node < 0 || Uptime() < 0 {
			t.Errorf("node %d, uptime %v", node, Uptime())
		}
		if version := ModuleVersion(); strings.Trim(version, "0123456789.") != "" || !strings.Contains(text, version) {
			t.Errorf("version %q", version)
		}
		cpus := LocalCPUs(address)
		write(format.Ranges(cpus))
		if len(cpus) > 1<<16 || !slices.IsSorted(cpus) || !slices.Equal(LocalCPUs(address), cpus) {
			t.Errorf("%q gave CPUs %s", text, format.Ranges(cpus))
		}
	})
}

// FuzzStat: a process's name changes nothing that is read after it.
func FuzzStat(f *testing.F) {
	f.Add("a) Z 1 (\n", uint64(77))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, name string, ticks uint64) {
		stat := "9 (" + name + ") S 1 9 9 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 " + strconv.FormatUint(ticks, 10) + " 4096 1\n"
		if err := os.WriteFile(dir+"/stat", []byte(stat), 0o644); err != nil {
			t.Fatal(err)
		}
		if state, got := Process(dir).Stat(); state != "S" || got != ticks {
			t.Errorf("%q gave %q and %d", stat, state, got)
		}
	})
}
