package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func put(t testing.TB, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(Path(name)), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(Path(name), []byte(text+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func putLink(t testing.TB, name, target string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(Path(name)), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(Path(target), Path(name)); err != nil {
		t.Fatal(err)
	}
}

// putAdapter returns its port's directory.
func putAdapter(t testing.TB, i int, id string) string {
	device := fmt.Sprintf("sys/bus/pci/devices/0000:a%d:00.0", i)
	put(t, device+"/vendor", "0x15b3")
	put(t, device+"/device", id)
	dir := fmt.Sprint(adapterClass, "/mlx5_", i)
	putLink(t, dir+"/device", device)
	put(t, dir+"/ports/1/state", "4: ACTIVE")
	put(t, dir+"/ports/1/rate", "2.5 Gb/sec (1X SDR)")
	return dir + "/ports/1"
}

func exclusions(ignored Ignored, earlier []Adapter) (text string, adapters []Adapter) {
	adapters, _ = listAdapters(ignored, earlier)
	for _, a := range adapters {
		text += fmt.Sprintf("%s:%s ", a.Name, a.Excluded)
	}
	return text, adapters
}

func TestWhichAdaptersAreRead(t *testing.T) {
	t.Setenv("GPUD_HOST_ROOT", t.TempDir())
	for i, id := range []string{"0x1021", "0x1021", "0x1021", "0x101e"} {
		putAdapter(t, i, id)
	}
	expect := func(ignored Ignored, earlier []Adapter, want string) []Adapter {
		t.Helper()
		got, adapters := exclusions(ignored, earlier)
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		return adapters
	}
	// The default route is on a bond, and a RoCE port has a dearer one.
	putLink(t, "sys/class/net/eth0/device", "sys/bus/pci/devices/0000:a0:00.0")
	putLink(t, "sys/class/net/eth1/device", "sys/bus/pci/devices/0000:a1:00.0")
	putLink(t, "sys/class/net/bond0/lower_eth0", "sys/class/net/eth0")
	put(t, "proc/1/net/route", "eth1 00000000 0100000A 0003 0 0 900 00000000\nbond0 00000000 0100000A 0003 0 0 100 00000000\neth1 0000000A 0 1 0 0 0 000000FF")
	earlier := expect(nil, nil, "mlx5_0:management mlx5_1: mlx5_2: mlx5_3:virtual ")
	expect(Ignored{"mlx5_1", "0000:a2:00.*"}, nil, "mlx5_0:management mlx5_1:ignore_devices mlx5_2:ignore_devices mlx5_3: ")

	put(t, "proc/1/net/route", "")
	expect(nil, earlier, "mlx5_0:management mlx5_1: mlx5_2: mlx5_3:virtual ")
	put(t, "proc/1/net/ipv6_route", "0 00 0 00 0 ffffffff 1 0 1 lo\n0 00 0 00 fe80 00000400 1 0 3 eth1")
	expect(nil, nil, "mlx5_0: mlx5_1:management mlx5_2: mlx5_3:virtual ")
}

func TestFirmwareIsAskedLittle(t *testing.T) {
	t.Setenv("GPUD_HOST_ROOT", t.TempDir())
	port := putAdapter(t, 0, "0x1021")
	put(t, port+"/counters/symbol_error", "N/A (no PMA)")
	put(t, port+"/counters/link_downed", "2")
	_, adapters := exclusions(nil, nil)
	var reader NetworkReader
	expect := func(detail PortDetail, want string) {
		t.Helper()
		n := reader.Read(adapters, nil, detail)
		if got := fmt.Sprint(n.Ports[0].BitsPerSecond, n.Ports[0].Counters["link_downed"], n.NotWatched); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, name := range []string{"port_rcv_errors", "local_link_integrity_errors", "excessive_buffer_overrun_errors", "port_xmit_discards"} {
		put(t, port+"/counters/"+name, "0")
	}
	const gap = `[symbol_error of network port mlx5_0/1: symbol_error holds "N/A (no PMA)", which is not a count ` +
		`link_error_recovery, local_ack_timeout_err of network port mlx5_0/1: not in sysfs]`
	expect(StateOnly, "2.5e+09 0 []")
	expect(WithCounters, "2.5e+09 2 "+gap)

	put(t, port+"/counters/symbol_error", "1")
	put(t, port+"/counters/link_downed", "3")
	put(t, port+"/rate", "10 Gb/sec (4X SDR)")
	expect(StateOnly, "2.5e+09 2 "+gap)
	expect(WithCounters, "1e+10 3 "+gap)
}

func TestEFAGoesByItsInterface(t *testing.T) {
	t.Setenv("GPUD_HOST_ROOT", t.TempDir())
	putAdapter(t, 0, "0xefa1")
	const device = "sys/bus/pci/devices/0000:a0:00.0"
	put(t, device+"/vendor", "0x1d0f")
	_, adapters := exclusions(nil, nil)
	var reader NetworkReader
	for _, carrier := range []string{"1", "0", "1"} {
		put(t, device+"/net/eth1/carrier", carrier)
		if p := reader.Read(adapters, nil, StateOnly).Ports[0]; p.Kind != EFA || p.Active != (carrier == "1") {
			t.Errorf("a carrier of %s gave %+v", carrier, p)
		}
	}
}

func TestMemoryErrorsGoToTheirModule(t *testing.T) {
	t.Setenv("GPUD_HOST_ROOT", t.TempDir())
	put(t, "sys/devices/system/edac/mc/uevent", "")
	if _, err := readDIMMs(); err == nil {
		t.Error("no controller, and no word of it")
	}
	for name, text := range map[string]string{
		"mc0/ce_count": "9", "mc0/ue_count": "1", "mc0/ce_noinfo_count": "2", "mc0/ue_noinfo_count": "0", "mc1/ce_count": "5", "mc1/ue_count": "6",
		"mc0/rank0/dimm_label": "A1", "mc0/rank0/dimm_ce_count": "3", "mc0/rank0/dimm_ue_count": "1",
		"mc0/rank1/dimm_label": "A1", "mc0/rank1/dimm_ce_count": "4", "mc0/rank1/dimm_ue_count": "0",
	} {
		put(t, "sys/devices/system/edac/mc/"+name, text)
	}
	if dimms, err := readDIMMs(); fmt.Sprint(dimms) != "[{A1 7 1} {mc0 2 0} {mc1 5 6}]" || err != nil {
		t.Errorf("got %v, %v", dimms, err)
	}
}

// FuzzSysfs puts one text in each file of a port, a link, a module and the routes. A port is then read, or else named as not watched.
func FuzzSysfs(f *testing.F) {
	for _, seed := range []string{"4: ACTIVE", "1: DOWN", "NaN Gb/sec", "-1", "TOTAL_ERR_COR 5", "", "../.. 00000000 0 0 0 0 0 00000000", "18446744073709551616"} {
		f.Add(seed)
	}
	f.Setenv("GPUD_HOST_ROOT", f.TempDir())
	const device, port, dimm = "sys/bus/pci/devices/0000:a0:00.0", adapterClass + "/mlx5_0/ports/1", "sys/devices/system/edac/mc/mc0/dimm0"
	putLink(f, adapterClass+"/mlx5_0/device", device)
	for _, name := range []string{
		port + "/state", port + "/phys_state", port + "/rate", port + "/link_layer", port + "/counters/link_downed", device + "/aer_dev_correctable",
		dimm + "/dimm_label", dimm + "/dimm_ce_count", dimm + "/dimm_ue_count", "proc/net/route", "proc/net/ipv6_route",
	} {
		putLink(f, name, "text")
	}
	f.Fuzz(func(t *testing.T, text string) {
		put(t, "text", text)
		h := ReadHardware(nil, nil, nil)
		n := new(NetworkReader).Read(h.Adapters, nil, WithCounters)
		if len(n.Ports)+n.Unread != 1 || n.Unread > len(n.NotWatched) || h.DIMMs == nil && h.MemoryErr == nil {
			t.Errorf("%q was passed over: %+v, %+v", text, n, h)
		}
		for _, p := range n.Ports {
			if p.Active && !strings.Contains(text, "ACTIVE") || !(p.BitsPerSecond >= 0) {
				t.Errorf("%q gave %+v", text, p)
			}
		}
	})
}
