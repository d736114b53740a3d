package kernlog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
)

// FuzzQuickFilter: a saved log's filter finds a mark wherever it lies, and drops no line from which the parser would make an event.
func FuzzQuickFilter(f *testing.F) {
	for i, m := range hardwareMessages {
		f.Add(m.text, uint8(i))
	}
	f.Add("RIP: 0010:os_free+0x48/0x3a0 [nvidia]", uint8(0))
	f.Fuzz(func(t *testing.T, text string, padding uint8) {
		text, _, _ = strings.Cut(text, "\n")
		padded := []byte(strings.Repeat(" ", int(padding%8)) + text)
		hasMark := strings.Contains(text, "#") || slices.ContainsFunc(marks[:], func(mark string) bool { return strings.Contains(text, mark) })
		if isOfInterest(padded) != hasMark {
			t.Fatalf("the filter and the search differ on %q", padded)
		}
		if hasMark {
			return
		}
		p := newParser(func(e *api.Event) { t.Errorf("%q is dropped, but gives %+v", text, e) })
		event := func() *api.Event { return &api.Event{Count: 1} }
		p.hardwareLine(line{text: text, event: event})
		p.kernelLine(text, event)
		p.flush()
	})
}

// FuzzTrace: only the first place in a dump after an oops is a crash of the driver, and only if it names the driver's module.
func FuzzTrace(f *testing.F) {
	f.Add("CPU: 3 PID: 7", "0010:os_free+0x48/0x3a0 [nvidia]")
	f.Add("WARNING: CPU: 3", "[<ffffffffa0>] os_free+0x48/0x3a0 [nvidia_uvm 5c1f]")
	f.Add("Oops: 0000 [#2]", "0010:f [ext4] [nvidia]")
	f.Fuzz(func(t *testing.T, between, place string) {
		after := func(lines ...string) (kind api.EventKind) {
			var dump trace
			for _, line := range lines {
				kind = dump.follow(line)
			}
			return kind
		}
		const oops = "BUG: unable to handle page fault for address: 10"
		rip := "RIP: " + place
		isCrash := after(oops, rip) == api.EventDriverCrashed
		if isCrash && !strings.Contains(place, "nvidia") || isCrash != (after(rip) == api.EventDoubtfulLine) || isCrash != (after(between, oops, rip) != "") {
			t.Errorf("%q after %q: the crash is %v", rip, between, isCrash)
		}
		if after(oops, between, "WARNING: CPU: 3", rip) != "" || after(oops, "RIP: 0010:memcpy+0x1/0x2", rip) != "" {
			t.Errorf("%q after %q is blamed, though the fault was elsewhere", rip, between)
		}
	})
}

// FuzzDoubtfulLine: a driver's message that the kernel quotes as a file's name is at most doubtful, and can be read again at face value.
func FuzzDoubtfulLine(f *testing.F) {
	for _, m := range messages[:8] {
		f.Add(m.text)
	}
	f.Add(lostLine)
	f.Fuzz(func(t *testing.T, name string) {
		if !isOneEncoding(name) || strings.Contains(name, "\n") {
			return
		}
		log, _ := Read(strings.NewReader("[    1.000000] trainer[41]: segfault at 0 ip 1 sp 2 error 4 in " + name + "[5000+1000]\n"))
		for _, e := range log.Events {
			if _, ok := AtFaceValue(e); e.Kind != api.EventDoubtfulLine || !ok {
				t.Errorf("the name %q gave %+v", name, e)
			}
		}
	})
}

// FuzzBusScan: a GPU is beneath a bridge if its bus is in the bridge's range, whatever the log says of another device.
func FuzzBusScan(f *testing.F) {
	f.Add(uint8(0x1b), uint8(0x1f), uint8(0x1c), "[15b3:1021] type 00 class 0x020700")
	f.Add(uint8(2), uint8(1), uint8(2), "PCI bridge to [bus 00-ff]")
	f.Fuzz(func(t *testing.T, first, last, gpus uint8, other string) {
		if !isOneEncoding(other) || strings.Contains(other, "\n") || strings.Contains(other, "NVRM") {
			return
		}
		log, err := Read(strings.NewReader(behind("[    1.000000] %s", fmt.Sprintf(
			"pci 0001:00:01.0: PCI bridge to [bus %02x-%02x]\npci 0001:%02x:00.0: [10de:2330] type 00 class 0x030200\npci 0000:%02[3]x:00.0: %s", first, last, gpus, other))))
		if err != nil {
			return
		}
		devices, isKnown := log.Beneath(api.Event{Device: "0001:00:01.0"})
		isBeneath := first <= gpus && gpus <= last
		if isKnown != isBeneath || isBeneath && (len(devices) != 1 || !devices[0].IsGPU) {
			t.Errorf("got %+v, %v", devices, isKnown)
		}
	})
}
