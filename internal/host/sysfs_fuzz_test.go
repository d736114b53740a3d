package host

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
)

// FuzzErrorCounts: a link's or a module's count is the number in its file, or else is not known. It is never a made-up zero.
func FuzzErrorCounts(f *testing.F) {
	for _, seed := range []string{"0", "007", "-1", "+1", "0x10", "1 2", "", "18446744073709551615", "18446744073709551616"} {
		f.Add(seed, "CPU#0_DIMM#1")
	}
	f.Setenv("GPUD_HOST_ROOT", f.TempDir())
	const device, dimm = "sys/bus/pci/devices/0000:1b:00.0", controllers + "/mc0/dimm0"
	f.Fuzz(func(t *testing.T, text, label string) {
		text = strings.TrimSpace(text)
		want, isCount := new(big.Int).SetString(text, 10)
		isCount = isCount && want.IsUint64() && !strings.ContainsAny(text, "+-")

		put(t, device+"/aer_dev_fatal", "Undefined 1\nDLP 2\nTOTAL_ERR_FATAL "+text)
		link := linkReader{read: map[string]Link{}}.link(Path(device))
		if link.Fatal.Valid != isCount || isCount && link.Fatal.Value != want.Uint64() || link.NonFatal.Valid {
			t.Errorf("%q gave %+v", text, link)
		}

		put(t, dimm+"/dimm_label", label)
		put(t, dimm+"/dimm_ce_count", "3")
		put(t, dimm+"/dimm_ue_count", text)
		dimms, err := readDIMMs()
		if (err == nil) != isCount || isCount && (len(dimms) != 1 || dimms[0].Name == "" || dimms[0].Uncorrectable != want.Uint64()) {
			t.Errorf("%q gave %+v, %v", text, dimms, err)
		}
	})
}

// FuzzBridge: a slot's limits are ones that PCIe has, or are zero. The pcie check expects a speed by them.
func FuzzBridge(f *testing.F) {
	f.Add("32.0 GT/s PCIe", "16")
	f.Add("2.5 GT/s", "0")
	f.Add("Unknown", "255")
	f.Add("-8.0 GT/s PCIe", "-16")
	f.Add("", "99999999999999999999")
	f.Setenv("GPUD_HOST_ROOT", f.TempDir())
	const bridge = "sys/devices/pci0000:1a/0000:1a:01.0"
	putLink(f, "sys/bus/pci/devices/0000:1b:00.0", bridge+"/0000:1b:00.0")
	f.Fuzz(func(t *testing.T, speed, width string) {
		put(t, bridge+"/max_link_speed", speed)
		put(t, bridge+"/max_link_width", width)
		put(t, bridge+"/current_link_width", width)
		p := PortsAbove("0000:1b:00.0")[0]
		rate := []string{"", "2.5", "5", "8", "16", "32", "64", "128"}[p.MaxGeneration]
		if !strings.HasPrefix(strings.TrimSpace(speed), rate) || !slices.Contains([]int{0, 1, 2, 4, 8, 12, 16, 32}, p.MaxWidth) || p.Width != p.MaxWidth {
			t.Errorf("%q and %q gave %+v", speed, width, p)
		}
	})
}

// FuzzRoutes: the first default route with the lowest metric is taken, whatever follows it.
func FuzzRoutes(f *testing.F) {
	f.Add("ib0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0", uint16(100))
	f.Add("00 00 00 00 00 00000000 0 0 0 ib0", uint16(0))
	f.Fuzz(func(t *testing.T, rest string, metric uint16) {
		for form, parse := range map[string]func(string) string{
			"%s\t00000000\t0100000A\t0003\t0\t0\t%d\t00000000\t0\t0\t0\n": defaultInterface, "00 00 00 00 fe80 %08[2]x 1 0 3 %[1]s\n": defaultInterfaceIPv6,
		} {
			if got := parse(fmt.Sprintf(form, "costly", int(metric)+1) + fmt.Sprintf(form, "eth0", 0) + rest); got != "eth0" {
				t.Errorf("with %q it took %q", rest, got)
			}
			if got := parse(rest); got != "" && !slices.Contains(strings.Fields(rest), got) {
				t.Errorf("%q gave %q", rest, got)
			}
		}
	})
}

// FuzzLoaderCache: the paths that it finds are the cache's C strings that end in libcuda's name.
func FuzzLoaderCache(f *testing.F) {
	f.Add("glibc-ld.so.cache1.1\x00libcuda.so.1\x00/usr/lib/libcuda.so.1\x00/libcuda.so.1\x00/lib/libcuda.so.1.2\x00/lib/libcuda.so.1")
	f.Fuzz(func(t *testing.T, cache string) {
		all := strings.Split(cache, "\x00")
		want := slices.DeleteFunc(all[:len(all)-1], func(path string) bool { return !strings.HasSuffix(path, "/"+cudaLibrary) })
		if got := cudaLibrariesIn([]byte(cache)); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
