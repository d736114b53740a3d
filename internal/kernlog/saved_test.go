package kernlog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	// The filler carries wide characters across the ends of buffers.
	clean := "Apr  1 07:08:09 n7 kernel: " + head + "31, pid=77, name=fit🔥, Ch 01\n" + strings.Repeat("usb: 🔥🔥🔥\n", 9000) + "Apr  1 07:08:10 n7 kernel: " + lostLine + "\n"
	want := "xid host=n7 " + at + "pid=77 process=fit🔥 xid=31; xid host=n7 " + at + "xid=79"
	for name, text := range map[string]string{
		"clean":            clean,
		"no last newline":  strings.TrimSpace(clean),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"no-break spaces":  strings.ReplaceAll(clean, " ", "\u00a0"),
		"quoted in a mail": "> " + strings.ReplaceAll(clean, "\n", "\n> "),
		"indented":         "    " + strings.ReplaceAll(clean, "\n", "\n    "),
		"grep's colours":   strings.ReplaceAll(clean, "Xid", "\x1b[01;31m\x1b[KXid\x1b[m\x1b[K"),
		"NULs":             "Apr  1 07:00:00 n7 cron[9]: cut sho" + strings.Repeat("\x00", maxLineBytes+1) + clean,
		"gzip":             gzipped(clean),
		"two gzips":        gzipped(clean[:200]) + gzipped(clean[200:]),
		"UTF-16LE":         inUTF16(binary.LittleEndian, "\ufeff"+clean),
		"UTF-16BE":         inUTF16(binary.BigEndian, "\ufeff"+clean),
		"UTF-16 in gzip":   gzipped(inUTF16(binary.LittleEndian, "\ufeff"+clean)),
	} {
		if got := describe(t, read(t, text).Events); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestLogs(t *testing.T) {
	const onHost = "xid host=n7 " + at + "xid=79"
	asBytes := strings.ReplaceAll(fmt.Sprintf("%d", []byte(head+"43, pid=77, name=\x01a, Ch 01")), " ", ",")
	journal := func(boot, message string) string {
		return fmt.Sprintf(`{"_BOOT_ID":%q,"_TRANSPORT":"kernel","MESSAGE":%s}`+"\n", boot, message)
	}
	quoted := fmt.Sprintf("%q", lostLine)
	for _, c := range []struct{ text, want string }{
		{"[ 5.1] " + strings.ReplaceAll(lostInThree, "\n", "\n       "), inferred},
		{"Apr  1 07:08:09 n7 kernel: " + strings.ReplaceAll(lostInThree, "\n", "\n       "), "xid host=n7 inferred=true " + at + "xid=79"},
		{"Apr  1 07:08:09 n7 kernel: message repeated 3 times: [ " + head + "95, RST: Yes, D-RST: No]", "xid count=3 host=n7 " + at + "reset_required=true xid=95"},
		{`4,9,5,-;` + head + `43, pid=77, name=a\x5cb, Ch 01`, "xid " + at + `pid=77 process=a\b xid=43`},
		{journal("a", "null") + journal("a", asBytes), "xid " + at + "pid=77 process=\x01a xid=43"},
		{"{\n\t\"MESSAGE\" : " + strings.NewReplacer(",", ",\n\t\t", "[", "[\n", "]", "\n]").Replace(asBytes) + "\n}", "xid " + at + "pid=77 process=\x01a xid=43"},
		{`{"dmesg":[{"pri":6,"msg":"hello"},{"pri":4,"msg":` + quoted + `}]}`, lost},
		{"{\n \"dmesg\": [\n  {\n   \"msg\": \"hello\"\n  },{\n   \"msg\": " + quoted + "\n  }\n ]\n}", lost},
		{`[{"MESSAGE":` + quoted + `}]`, lost},
		{`{"dmesg":[{"pri":4,"msg":` + quoted + `},{"pri":6,"msg":"cut sh`, lost},
		{`{"MESSAGE":"a } \" {"}{"MESSAGE":` + quoted + `}`, lost},
		{`{"MESSAGE":"cut sh` + "\n" + journal("a", quoted), lost},
		{`{"MESSAGE":"hello"} ` + lostLine, lost},
		{`   "msg": ` + quoted + ",", lost},
		{`{"log":` + quoted + `}`, lost},
		{`{"MESSAGE":"` + lostLine, lost},
		{journal("a", quoted) + journal("b", `"hello"`) + journal("b", quoted), lost + "; boot; " + lost},
		{lostLine + "\n-- Boot 0b1c --\n" + lostLine, lost + "; boot; " + lost},
		{lostLine + "\r\n-- Reboot --\r\n", lost + "; boot"},
		{lostLine + "\n[    0.000000] Linux version 6.8.0 (build@host)", lost + "; boot"},
		{lostLine + "\nLinux version 6.8.0 (build@host)", lost},
		{"Apr  1 07:08:09 n7 kernel: " + lostLine + "\nApr  1 07:09:09 n7 me: Linux version 6.8.0", onHost},
		{"Apr  1 07:08:09 n7 kernel: " + lostLine + "\nApr  1 07:08:09 n8 kernel: " + lostLine, onHost + "; " + strings.Replace(onHost, "n7", "n8", 1)},
	} {
		if got := describe(t, read(t, c.text).Events); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestOnlyTheKernelIsBelieved(t *testing.T) {
	for _, format := range []string{
		"Apr  1 07:08:09 n7 me[12]: %s", "Apr  1 07:08:09 n7 root: %s", "Apr  1 07:08:09 n7 me[12]: kernel: %s", "[ 5.1] n7 me[12]: %s",
		"2026-04-01T07:08:09+00:00 n7 me: %s", "Apr  1 07:08:09 n7 me[12]: hello\n      %s", "12,9,5,-;%s", "<12>[ 5.1] %s", "user  :warn  : [ 5.1] %s",
		`{"pri":12,"msg":%q}`, `{"_TRANSPORT":"syslog","SYSLOG_IDENTIFIER":"kernel","MESSAGE":%q}`, `{"_TRANSPORT":"kernel","SYSLOG_FACILITY":"1","MESSAGE":%q}`,
	} {
		if log := read(t, fmt.Sprintf(format, lostLine)); len(log.Events) != 0 || log.Foreign != 1 {
			t.Errorf("%s: %d foreign lines, events %s", format, log.Foreign, describe(t, log.Events))
		}
	}
}

func TestCutLinesAreCounted(t *testing.T) {
	log := read(t, head+"\n"+head+"0, x\nNVRM: Xid (PCI:00\n"+head+"99999999999999999999, x\nnvidia-nvswitch0: SXid (PCI:0000:4e:00.0): \n")
	if log.Unparsed != 5 || len(log.Events) != 0 {
		t.Errorf("%d unparsed, events %s", log.Unparsed, describe(t, log.Events))
	}
}

func TestWrappingIsNeverSilent(t *testing.T) {
	for _, m := range messages {
		line := "Apr  1 07:08:09 node007.example kernel: [   91.000120] " + m.text
		want := describe(t, read(t, line).Events)
		if strings.Contains(line, "\n") || strings.Count(line, driverTag) > 1 || want == "" {
			continue
		}
		first := len(line) - len(m.text) + 1
		if !strings.HasPrefix(m.text, driverTag+"Xid") {
			first += strings.Index(m.text, " ") + len("SXid (") // only an Xid is known by half of its start
		}
		for width := first; width < len(line); width++ {
			text := line[:width] + "\n" + strings.TrimLeft(line[width:], " ")
			if log := read(t, text); describe(t, log.Events) != want && log.Unparsed == 0 && log.Wrapped == 0 {
				t.Errorf("%s\n got %s\nwant %s", text, describe(t, log.Events), want)
			}
		}
	}
}

func TestWhatFollowsAPasteIsNoWrapping(t *testing.T) {
	for _, next := range []string{"root@n7:~# exit", "me@n7:~$", "```", "-- Reboot --", " SUBSYSTEM=pci", lostTail, "May  1 00:00:00 n7 kernel: hello", "\nThanks"} {
		if log := read(t, "Apr 30 07:08:09 n7 kernel: "+lostLine+"\n"+next); log.Wrapped != 0 {
			t.Errorf("%q is taken for the rest of a line", next)
		}
	}
}

func TestOrder(t *testing.T) {
	for _, c := range []struct {
		first, second string
		want          int
	}{
		{"Apr  2 07:08:09 n7 kernel:", "Apr 01 07:08:09.000120 n7 kernel:", 2},
		{"[Thu Apr  2 07:08:09 2026]", "[Wed Apr  1 07:08:09 2026]", 2},
		{"Thu 2026-04-02 07:08:09 UTC n7 kernel:", "Wed 2026-04-01 07:08:09 UTC n7 kernel:", 2},
		{"2026-12-31T07:08:09Z n7 kernel:", "2026-01-01T07:08:09Z n7 kernel:", 2},
		{"Dec 31 07:08:09 n7 kernel:", "Jan  1 07:08:09 n7 kernel:", 0},
		{"Apr  2 07:08:09 n7 kernel:", "Apr  1 07:08:09 n8 kernel:", 0},
		{"[ 900.000000]", "[   0.000000]", 0},
	} {
		if log := read(t, c.first+" "+lostLine+"\n"+c.second+" Linux version 6.8.0"); log.OutOfOrder != c.want {
			t.Errorf("%s, then %s: line %d is out of order, want %d", c.first, c.second, log.OutOfOrder, c.want)
		}
	}
}

func TestAFallingUptime(t *testing.T) {
	for _, c := range []struct {
		first, second     string
		isBoot, isInDoubt bool
	}{
		{"Apr  1 07:00:00 n7 kernel: [9000.1]", "Apr  1 07:05:00 n7 kernel: [5.1]", true, false},
		{"Dec 31 23:59:00 n7 kernel: [9000.1]", "Jan  1 00:05:00 n7 kernel: [5.1]", true, false},
		{"Apr  1 07:00:00 n7 kernel: [9000.1]", "Apr  1 07:05:00 n8 kernel: [5.1]", false, false},
		{"Apr  1 07:00:00 n7 kernel: [9000.2]", "Apr  1 07:00:01 n7 kernel: [9000.1]", false, false},
		{"Apr  1 07:00:00 n7 kernel: [9000.1]", "Apr  1 07:05:00 n7 kernel: [8000.1]", false, true},
		{"Apr  1 07:05:00 n7 kernel: [9000.1]", "Apr  1 07:00:00 n7 kernel: [5.1]", false, true},
		{"[9000.1]", "[5.1]", false, true},
		{"[9000.1]", "-- Reboot --\n[5.1]", true, false},
		{"[ +90.000001]", "[ +0.000001]", false, false},
	} {
		log := read(t, c.first+" "+lostLine+"\n"+c.second+" "+loading)
		if got := describe(t, log.Events); strings.Contains(got, "boot") != c.isBoot || log.OutOfOrder > 0 != c.isInDoubt {
			t.Errorf("%s, then %s: %s, and line %d is out of order", c.first, c.second, got, log.OutOfOrder)
		}
	}
}

func TestWhatIsAKernelLog(t *testing.T) {
	for _, p := range prefixes[1:] {
		if text := fmt.Sprintf(p.format, "hello"); !read(t, text).HasKernelLine {
			t.Errorf("%s is not taken for the kernel's", text)
		}
	}
	for _, text := range []string{
		"hello", "Apr  1 07:08:09 n7 cron[9]: hello", "[2026-04-01 07:08:09] hello", "[INFO] hello", "[    12.345] (II) hello",
		`{"msg":"hello"}`, `{"_TRANSPORT":"syslog","MESSAGE":"hello"}`, "{\n \"dmesg\": [\n ]\n}", "-- Reboot --",
	} {
		if read(t, text).HasKernelLine {
			t.Errorf("%s is taken for the kernel's", text)
		}
	}
}

func TestBugReportGivesEachBootOnce(t *testing.T) {
	const (
		syslog = "Apr  1 07:08:09 n7 kernel: "
		loaded = syslog + "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.90.07\n"
		file   = "  /var/log/kern.log:\n" + syslog + lostLine + "\n"
		banner = "dmesg:\n\n[ 0.000000] Linux version 6.8.0\n"
	)
	for text, want := range map[string]string{
		file + "  journalctl -b -0:\n" + syslog + lostLine + "\n  journalctl -b -1:\n" + loaded + banner + "[ 5.1] " + lostLine: lost,
		file + "  journalctl -b -0:\n" + loaded + "  journalctl -b -1:\n" + syslog + lostLine + "\n" + banner:                   lost + "; boot; driver_loaded",
		"  journalctl -b -0:\n" + loaded + "dmesg:\n[ 5.1] " + lostLine:                                                         lost,
		"  journalctl -b -1:\n" + syslog + lostLine + "\n  journalctl -b -2:\n" + syslog + head + "48, x":                       "xid " + at + "xid=48; boot; " + lost + "; boot",
		file + "dmesg:\n[ 900.1] overwritten":       lost,
		file + "dmesg:\n[ 900.1] " + head + "48, x": lost + "; xid " + at + "xid=48",
		file + banner + "[ 5.1] " + head + "48, x":  lost + "; boot; boot; xid " + at + "xid=48",
		file + banner: lost + "; boot; boot",
	} {
		if log := read(t, quotesHeading+"\n\n"+text); describe(t, log.Events) != want || log.Sources == nil || log.OutOfOrder != 0 {
			t.Errorf("%s\n got %s from %v\nwant %s", text, describe(t, log.Events), log.Sources, want)
		}
	}
}

func TestAProgramCannotStartABugReport(t *testing.T) {
	log := read(t, lostLine+"\nApr  1 07:08:09 n7 me[12]: hello\n    "+quotesHeading+"\n    "+thisBoot+":\n")
	if got := describe(t, log.Events); got != lost {
		t.Errorf("got %s", got)
	}
}

func TestLongPrefixesAreNotKept(t *testing.T) {
	long := strings.Repeat("n", 1<<20)
	for _, text := range []string{"[" + long + "] " + long + " kernel: " + lostLine, fmt.Sprintf(`{"_HOSTNAME":%q,"time":%[1]q,"MESSAGE":%q}`, long, lostLine)} {
		if e := read(t, text).Events[0]; len(e.Host) != maxNameBytes || len(e.Stamp) != maxNameBytes {
			t.Errorf("kept %d bytes of the host, and %d of the time", len(e.Host), len(e.Stamp))
		}
	}
}

func TestTimes(t *testing.T) {
	want := time.Date(2026, 4, 1, 7, 8, 9, 0, time.UTC)
	for format, hasZone := range map[string]bool{
		"2026-04-01T09:08:09,000000+02:00 %s": true, "2026-04-01T02:08:09-0500 n7 kernel: %s": true, "1775027289.000000 n7 kernel: %s": true,
		`{"__REALTIME_TIMESTAMP":"1775027289000000","MESSAGE":%q}`: true, "[Wed Apr  1 07:08:09 2026] %s": false, "Apr  1 07:08:09 n7 kernel: %s": false,
	} {
		e := read(t, "\n"+fmt.Sprintf(format, lostLine)).Events[0]
		if e.FirstSeen.Valid != hasZone || hasZone && !e.FirstSeen.Value.Equal(want) || e.Stamp == "" || e.Line != 2 {
			t.Errorf("%s: time %v, stamp %q, line %d", format, e.FirstSeen, e.Stamp, e.Line)
		}
	}
}

func TestRefusals(t *testing.T) {
	var varied, waiting strings.Builder
	for i := range maxEvents + 1 {
		fmt.Fprintf(&waiting, "n%d: [ 5.1] NVRM: GPU 0000:%02x:00.0: RmInitAdapter failed!\n", i/100, i%100)
		fmt.Fprintf(&varied, "%s%d, x\n", head, i+1)
	}
	for want, text := range map[string]string{
		"not text":             "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR",
		"with a BOM":           inUTF16(binary.LittleEndian, lostLine),
		"Unpack":               gzipped(gzipped(lostLine)),
		"line 22 is in UTF-16": strings.Repeat(strings.Repeat("hello ", 10)+"\n", 20) + inUTF16(binary.LittleEndian, "\ufeffhello\r\n"+lostLine+"\r\n"),
		"16 MiB":               strings.Repeat("a", maxLineBytes+1),
		"different events":     varied.String(),
		"a part of it":         waiting.String(),
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestCutArchiveGivesWhatItHolds(t *testing.T) {
	whole := gzipped(lostLine + "\n" + ordinaryLog(1<<20))
	log, err := Read(strings.NewReader(whole[:len(whole)/2]))
	if err != nil || log.Damage == nil || describe(t, log.Events[:1]) != lost {
		t.Errorf("error %v, damage %v, events %s", err, log.Damage, describe(t, log.Events))
	}
}

// flood writes Xid 95s, from ever new processes if varied, with one 79 in their middle.
func flood(w io.Writer, lines int, varied bool) {
	for i := range lines {
		pid := 77
		if varied {
			pid += i
		}
		_, _ = fmt.Fprintf(w, "[%6d.000120] %s95, pid=%d, name=fit, Uncontained: LTC TAG (0x1, 0x2). RST: Yes, D-RST: No\n", i/100, head, pid)
		if i == lines/2 {
			_, _ = fmt.Fprintln(w, lostLine)
		}
	}
}

func TestFloodStaysSmall(t *testing.T) {
	const lines = 100_000
	for varied, most := range map[bool]int{false: 2, true: detailedEvents + 2} {
		var text bytes.Buffer
		flood(&text, lines, varied)
		log, counts := read(t, text.String()), map[int]int{}
		for _, e := range log.Events {
			counts[e.Xid.Value] += e.Count
		}
		if len(log.Events) > most || counts[95] != lines || counts[79] != 1 {
			t.Errorf("varied %v: %d events, counts %v", varied, len(log.Events), counts)
		}
	}
}

func TestFoldingKeepsAFaultAfterItsRecovery(t *testing.T) {
	const fault, recovery = head + "119, x\n", head + "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)\n"
	for _, rounds := range []int{1, 2 * detailedEvents} {
		events := read(t, strings.Repeat(fault+recovery, rounds)+fault).Events
		if last := events[len(events)-1]; last.Xid.Value != 119 || len(events) > detailedEvents+2 {
			t.Errorf("%d rounds: %d events, the last an Xid %d", rounds, len(events), last.Xid.Value)
		}
	}
}

// ordinaryLog is a syslog in which one line in a thousand is an Xid.
func ordinaryLog(size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		text := []string{
			"kernel: [%d.104200] mlx5_core 0000:1a:00.0 ens1: Link up, 100 Gbps", "systemd[1]: Started session-%d.scope - Session of User fit.",
			"kernel: [%d.104200] EXT4-fs (nvme0n1p2): mounted filesystem with ordered data mode. Quota mode: none.",
			"kernel: [%d.104200] IPv6: ADDRCONF(NETDEV_CHANGE): veth91c2: link becomes ready",
		}[i%4]
		if i%1000 == 999 {
			text = "kernel: [%d.104200] " + head + "31, pid=77, name=fit, Ch 00000008"
		}
		fmt.Fprintf(&b, "Apr  1 07:%02d:%02d n7 "+text+"\n", i/60%60, i%60, i)
	}
	return b.String()
}

// BenchmarkOrdinaryLog has as its peer the least that any reader of lines does.
func BenchmarkOrdinaryLog(b *testing.B) {
	text := ordinaryLog(64 << 20)
	b.Run("gpud", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			read(b, text)
		}
	})
	b.Run("scan-and-search", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			found := 0
			for lines := bufio.NewScanner(strings.NewReader(text)); lines.Scan(); {
				if bytes.Contains(lines.Bytes(), []byte("NVRM: Xid")) {
					found++
				}
			}
			if found == 0 {
				b.Fatal("found no Xid")
			}
		}
	})
}

// heapAtEOF notes the live heap when the log ends, while all that the reader keeps is still in use.
type heapAtEOF struct{ bytes *uint64 }

func (h heapAtEOF) Read([]byte) (int, error) {
	*h.bytes = liveHeap()
	return 0, io.EOF
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func BenchmarkFlood(b *testing.B) {
	for _, varied := range []bool{false, true} {
		for _, lines := range []int{8_000, 800_000} {
			b.Run(fmt.Sprintf("lines=%d/new-pids=%v", lines, varied), func(b *testing.B) {
				var text bytes.Buffer
				flood(&text, lines, varied)
				b.SetBytes(int64(text.Len()))
				var after uint64
				before := liveHeap()
				for b.Loop() {
					if _, err := Read(io.MultiReader(bytes.NewReader(text.Bytes()), heapAtEOF{&after})); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric((float64(after)-float64(before))/1024, "live-KiB")
			})
		}
	}
}
