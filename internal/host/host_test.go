package host

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func useRoot(t *testing.T, files map[string]string) {
	t.Helper()
	t.Setenv("GPUD_HOST_ROOT", t.TempDir())
	for _, name := range []string{"SLURM_JOB_ID", "SLURM_SCRIPT_CONTEXT", "PBS_JOBID", "LSB_JOBID"} {
		t.Setenv(name, "")
	}
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(Path(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(Path(name), []byte(text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPCIDevices(t *testing.T) {
	const bus = "sys/bus/pci/devices/"
	files := map[string]string{bus + "0000:0a:00.4/physfn": ""}
	for address, ids := range map[string][2]string{
		"0000:0a:00.0": {"0x10de", "0x030200"},
		"0000:0a:00.1": {"0x10de", "0x040300"}, // its audio
		"0000:0a:00.4": {"0x10de", "0x030200"},
		"0000:0b:00.0": {"0x10de", "0x030000"},
		"0000:0c:00.0": {"0x10de", "0x068000"},
		"0000:0d:00.0": {"0x1a03", "0x030000"}, // the board's own display
	} {
		files[bus+address+"/vendor"], files[bus+address+"/class"] = ids[0], ids[1]
	}
	useRoot(t, files)
	if err := os.Symlink("../../drivers/vfio-pci", Path(bus, "0000:0b:00.0/driver")); err != nil {
		t.Fatal(err)
	}
	want := []PCIDevice{{Address: "0000:0a:00.0"}, {Address: "0000:0b:00.0", Driver: "vfio-pci"}, {Address: "0000:0c:00.0", Switch: true}}
	if got := PCIDevices(); !slices.Equal(got, want) {
		t.Errorf("%+v", got)
	}
}

func TestConfined(t *testing.T) {
	for name, c := range map[string]struct {
		file string
		env  map[string]string
		want bool
	}{
		"host":                       {"dev/nvidia0", nil, false},
		"docker":                     {".dockerenv", nil, true},
		"podman":                     {"run/.containerenv", nil, true},
		"job":                        {"dev/nvidia0", map[string]string{"SLURM_JOB_ID": "7"}, true},
		"prolog":                     {"dev/nvidia0", map[string]string{"SLURM_JOB_ID": "7", "SLURM_SCRIPT_CONTEXT": "prolog_slurmd"}, false},
		"a pod with the host's root": {"dev/nvidia0", map[string]string{"KUBERNETES_SERVICE_HOST": "set"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			useRoot(t, map[string]string{c.file: ""})
			for key, value := range c.env {
				t.Setenv(key, value)
			}
			if got := Confined(); got != c.want {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestLockedOut(t *testing.T) {
	useRoot(t, map[string]string{"dev/nvidiactl": ""})
	if LockedOut() {
		t.Error("locked out of a file that is open to its owner")
	}
	if os.Getuid() == 0 {
		t.Skip("no mode closes a file to root")
	}
	if err := os.Chmod(Path("dev/nvidiactl"), 0); err != nil || !LockedOut() {
		t.Errorf("not locked out of a closed file (%v)", err)
	}
}

func TestUptime(t *testing.T) {
	for text, want := range map[string]time.Duration{"12.50 99.00": 12500 * time.Millisecond, "9000000.00 1.00": 9e6 * time.Second, "": 0} {
		useRoot(t, map[string]string{"proc/uptime": text})
		if got := Uptime(); got != want || JustBooted() != (want == 12500*time.Millisecond) {
			t.Errorf("%q: %v, just booted %v", text, got, JustBooted())
		}
	}
}
