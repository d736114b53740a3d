package kernlog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
)

const (
	correctedLine = "pcieport 0000:1a:01.0: PCIe Bus Error: severity=Correctable, type=Data Link Layer, (Receiver ID)"
	dimmLine      = "EDAC MC1: 7 CE memory read error on CPU#0_DIMM#1 (channel:0 slot:1 page:0x4c1 offset:0x40 grain:32 syndrome:0x0)"
	record1       = "{1}[Hardware Error]: "
)

var hardwareMessages = []struct{ text, want string }{
	{correctedLine, "aer_correctable 0000:1a:01.0 x1"},
	{"nvidia 0000:1B:00.0: AER: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)", "aer_correctable 0000:1b:00.0 x1"},
	{"nvidia 0000:1b:00.0: PCIe Bus Error: severity=Uncorrected (Non-Fatal), type=Transaction Layer, (Requester ID)", "aer_non_fatal 0000:1b:00.0 x1"},
	{"pcieport 10000:e0:06.0: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Inaccessible, (Unregistered Agent ID)", "aer_fatal 10000:e0:06.0 x1"},
	{"pcieport 0015:00:00.0: DPC: containment event, status:0x200d, ERR_FATAL received from 0015:01:00.0", "aer_fatal 0015:00:00.0 x1"},
	{"pcieport 0000:1a:01.0: AER: Correctable error message received from 0000:1a:01.0", ""},
	{"pcieport 0000:1a:01.0: PCIe Bus Error: severity=Uncorrec", ""},
	{record1 + " Error 0, type: fatal\n" + record1 + "  section_type: PCIe error\n" + record1 + "  device_id: 0000:c9:02.0", "aer_fatal 0000:c9:02.0 x1"},

	{"nvidia 0000:1b:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0009 address=0xa0000 flags=0x0020]", "iommu_fault 0000:1b:00.0 x1"},
	{"AMD-Vi: Event logged [IO_PAGE_FAULT device=1b:00.0 domain=0x0009 address=0xa0000 flags=0x0020]", "iommu_fault 0000:1b:00.0 x1"},
	{"DMAR: [DMA Write NO_PASID] Request device [1b:00.0] fault addr 0xa0000 [fault reason 0x05] PTE Write access is not set", "iommu_fault 0000:1b:00.0 x1"},
	{"DMAR: [DMA Read PASID 0x1] Request device [0x1b:0x00.0] fault addr 0xa0000 [fault reason 0x06] PTE Read access is not set", "iommu_fault 0000:1b:00.0 x1"},
	{"arm-smmu-v3 arm-smmu-v3.4.auto: event: F_TRANSLATION client: 0009:01:00.0 sid: 0x100 ssid: 0x0 iova: 0x1000 ipa: 0x0", "iommu_fault 0009:01:00.0 x1"},
	{
		"arm-smmu-v3 arm-smmu-v3.4.auto: event 0x10 received:\narm-smmu-v3 arm-smmu-v3.4.auto: \t0x0000010000000010\narm-smmu-v3 arm-smmu-v3.4.auto: \t0x0000020800000000",
		"iommu_fault arm-smmu-v3.4.auto/01:00.0 x1",
	},

	{"mlx5_core 0000:a0:00.0: poll_health:800:(pid 0): device's health compromised - reached miss count", "network_adapter_failed 0000:a0:00.0 x1"},
	{"mlx5_core 0000:a0:00.0: print_health_info:440:(pid 0): synd 0x8: unrecoverable hardware error", "network_adapter_failed 0000:a0:00.0 x1"},
	{"mlx5_core 0000:a0:00.0: wait_func:1100:(pid 41): QUERY_VPORT_STATE(0x750) timeout. Will cause a leak of a command resource", "network_adapter_timeout 0000:a0:00.0 x1"},
	{"mlx5_core 0000:a0:00.0: mlx5_cmd_out_err:800:(pid 41): ACCESS_REG(0x805) op_mod(0x1) failed, status bad operation(0x2)", ""},

	{dimmLine, "host_memory_correctable CPU#0_DIMM#1 x7"},
	{"EDAC MC2: 1 UE on unknown memory ( page:0x4c1 offset:0x0 grain:1)", "host_memory_uncorrectable mc2 x1"},
	{"EDAC MC0: Giving out device to module skx_edac controller Skylake Socket#0 IMC#0", ""},
	{"mce: Uncorrected hardware memory error in user-access at 4c1000", "host_memory_uncorrectable unknown x1"},
	{"mce: [Hardware Error]: Machine check events logged", ""},
	{record1 + " Error 0, type: recoverable\n" + record1 + "  section_type: memory error\n" + record1 + "  DIMM location: CPU 1 DIMM 8 ", "host_memory_uncorrectable CPU 1 DIMM 8 x1"},
	{record1 + "event severity: fatal\n" + record1 + "  section_type: memory error", "host_memory_uncorrectable unknown x1"},
	{record1 + " Error 0, type: corrected\n" + record1 + "  section_type: memory error", ""},

	// A process may have any name of 15 bytes, and a file any name at all.
	{"EDAC MC0: 1 UE [41]: segfault at 0 ip 1 sp 2 error 4 in  on A (page:0x1)[5000+1000]", ""},
	{"EDAC MC0: 1 UE : page allocation failure: order:4, nodemask=(null),cpuset=a on A (page:0x1)", ""},
	{"DMAR: [DMA Read: page allocation failure: order:4, cpuset=a] Request device [1b:00.0] fault", ""},
	{"a 0000:1b:00.0:[41]: segfault at 0 ip 1 sp 2 error 4 in PCIe Bus Error: severity=Uncorrected (Fatal), [5000+1000]", ""},
	{"a[41]: segfault at 0 ip 1 sp 2 error 4 in " + dimmLine, ""},
	{"traps: a[41] general protection fault ip:1 sp:2 error:0 in " + correctedLine, ""},
	{`audit: type=1400 apparmor="DENIED" name="/tmp/mce: Uncorrected hardware memory error"`, ""},
}

func hardwareIn(events []api.Event) string {
	var all []string
	for _, e := range events {
		all = append(all, fmt.Sprintf("%s %s x%d", e.Kind, e.Device+e.Component.Name, e.Count))
	}
	return strings.Join(all, ", ")
}

func behind(prefix, text string) (log string) {
	for line := range strings.SplitSeq(text, "\n") {
		log += fmt.Sprintf(prefix, line) + "\n"
	}
	return log
}

func TestHardwareMessages(t *testing.T) {
	kernels := []string{
		"%s", "[   41.000200] %s", "[Wed Apr  1 07:08:09 2026] %s", "Apr  1 07:08:09 n7 kernel: [   41.000200] %s", "2026-04-01T07:08:09Z n7 kernel: %s",
		"n7: [   41.000200] %s", "    [   41.000200] %s", "4,9,5,-;%s", `{"_TRANSPORT":"kernel","MESSAGE":%q}`,
	}
	users := []string{
		"Apr  1 07:08:09 n7 me[12]: %s", "12,9,5,-;%s", `{"_TRANSPORT":"syslog","MESSAGE":%q}`,
		"[   41.000200] a[41]: segfault at 0 ip 1 sp 2 error 4 in b\n               %s",
		"[   41.000200] overlayfs: failed to resolve b\n               [   41.000300] %s",
	}
	for _, m := range hardwareMessages {
		for _, prefix := range kernels {
			if got := hardwareIn(read(t, behind(prefix, m.text)).Events); got != m.want {
				t.Errorf("%s got %q\nwant %q", behind(prefix, m.text), got, m.want)
			}
		}
		for _, prefix := range users {
			if got := hardwareIn(read(t, behind(prefix, m.text)).Events); got != "" {
				t.Errorf("%s gave %q", behind(prefix, m.text), got)
			}
		}
		f := &follower{}
		f.parser = newParser(f.folder.add)
		for i, line := range strings.Split(m.text, "\n") {
			f.record(fmt.Sprintf("4,%d,5,-;%s\n", i, strings.ReplaceAll(line, "\t", `\x09`)))
		}
		if got := hardwareIn(f.batch().Events); got != m.want {
			t.Errorf("live, %s\n got %q\nwant %q", m.text, got, m.want)
		}
	}
}

func TestAMarkIsFoundAtEveryOffset(t *testing.T) {
	for _, mark := range marks {
		for offset := range 16 {
			before := strings.Repeat(".", offset)
			if !isOfInterest([]byte(before+mark)) || !isOfInterest([]byte(before+mark+before)) {
				t.Errorf("%q is missed at %d", mark, offset)
			}
			if cut := before + mark[:len(mark)-1] + "." + before; isOfInterest([]byte(cut)) {
				t.Errorf("%q is taken for a mark", cut)
			}
		}
	}
}

func TestCorrectableErrorsHaveARate(t *testing.T) {
	for _, c := range []struct {
		prefix string
		step   int
		want   int
	}{
		{"[ 100.%06d] ", 1000, 36}, {"[ %d.000000] ", 60, 6}, {"Apr  1 07:08:%02d n7 kernel: ", 1, 36}, {"Apr  1 07:%02d:00 n7 kernel: ", 1, 6},
	} {
		var text string
		for i := range 6 {
			text += fmt.Sprintf(c.prefix, i*c.step) + correctedLine + "\n"
		}
		if events := read(t, text).Events; len(events) != 1 || events[0].Count != 6 || events[0].PerMinute != c.want {
			t.Errorf("%s gave %+v, want a rate of %d", text, events, c.want)
		}
	}
	if e := read(t, "Apr  1 07:08:09 n7 kernel: message repeated 3 times: [ "+dimmLine+"]").Events[0]; e.Count != 21 || e.PerMinute != 126 {
		t.Errorf("a repeated line gave %+v", e)
	}
	if e := read(t, dimmLine).Events[0]; e.PerMinute != 0 {
		t.Errorf("a line with no time gave %+v", e)
	}
}

func TestASavedLogShowsWhatIsBeneath(t *testing.T) {
	log := read(t, behind("[ 1.000000] %s", `pci 0000:1a:01.0: PCI bridge to [bus 1b-1c]
pci 0000:1b:00.0: [10de:2330] type 00 class 0x030200 PCIe Endpoint
pci 0000:1b:00.1: [10de:22ba] type 00 class 0x040300
pci 0000:1c:00.0: [15b3:1021] type 00 class 0x020700
pci 0000:2a:01.0: PCI bridge to [bus 2b]
pci 0000:2b:00.0: [144d:a824] type 00 class 0x010802
pci 0000:3a:01.0: PCI bridge to [bus 3b]
NVRM: GPU at PCI:0000:4b:00: GPU-1
iwlwifi 0000:5b:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)`))
	for device, want := range map[string]string{
		"0000:1a:01.0": "0000:1b:00.0 true, 0000:1c:00.0 false, ", "0000:4b:00.0": "0000:4b:00.0 true, ",
		"0000:2a:01.0": "", "0000:5b:00.0": "", "0000:3a:01.0": "unknown", "0000:6b:00.0": "unknown",
	} {
		devices, isKnown := log.Beneath(api.Event{Device: device})
		got := ""
		for _, d := range devices {
			got += fmt.Sprint(d.Address, " ", d.IsGPU, ", ")
		}
		if !isKnown {
			got = "unknown"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", device, got, want)
		}
	}
}

// FuzzHardware: a line gives only sound events, and none if the user's part of it is a process's or a file's name.
func FuzzHardware(f *testing.F) {
	for _, m := range hardwareMessages {
		f.Add(m.text, m.text)
	}
	f.Fuzz(func(t *testing.T, text, file string) {
		log, _ := Read(strings.NewReader(behind("[ 1.000000] %s", text)))
		for _, e := range log.Events {
			if e.Count < 1 || e.PerMinute < 0 || len(e.Device)+len(e.Component.Name) > 2*maxNameBytes {
				t.Errorf("impossible event %+v", e)
			}
			log.Beneath(e)
		}
		name := text[:min(len(text), 15)]
		for _, form := range []string{"%s[41]: segfault at 0 ip 1 sp 2 error 4 in %s[5000+1000]", "%s: page allocation failure: order:4, cpuset=%s"} {
			p := newParser(func(e *api.Event) { t.Errorf("the names %q and %q gave %+v", name, file, e) })
			p.hardwareLine(line{text: fmt.Sprintf(form, name, file), event: func() *api.Event { return &api.Event{Count: 1} }})
			p.flush()
		}
	})
}
