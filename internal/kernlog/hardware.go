package kernlog

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// These read what the kernel itself says of PCIe, the IOMMU, network adapters and the host's memory. Each message
// is matched from its first byte. The only text of a user's that can stand there is a process's name, of 15 bytes,
// so each form must be fixed for longer than that, or allow none of what the kernel puts after such a name.

// A line is a message of the kernel's, with what it takes to make its event.
type line struct {
	text string
	// seconds is its time on any clock.
	seconds api.Optional[float64]
	event   func() *api.Event
}

// hardwareState is what a parser keeps between such lines.
type hardwareState struct {
	windows map[string]window
	record  errorRecord
	// smmuFault is the Arm IOMMU whose next line holds the device's number.
	smmuFault string
	// bus, unless nil, learns what is on the PCI bus.
	bus *bus
}

func (p *parser) hardwareLine(l line) {
	text := l.text
	if beginsWithProcess(text[:min(len(text), maxNameBytes)]) {
		return
	}
	switch {
	case strings.HasPrefix(text, "EDAC MC"):
		p.edac(l)
	case strings.HasPrefix(text, "{"):
		p.firmwareRecord(l)
	case strings.HasPrefix(text, "mce: Uncorrected hardware memory error"):
		p.memoryEvent(l, api.EventHostMemoryUncorrectable, UnknownDIMM, 1)
	case strings.HasPrefix(text, "DMAR: ["):
		p.intelFault(l)
	case strings.HasPrefix(text, amdFault):
		_, device, _ := strings.Cut(text, " device=")
		device, _ = cutWord(device)
		p.deviceEvent(l, api.EventIOMMUFault, functionAddress(device))
	case strings.HasPrefix(text, "arm-smmu-v3 "):
		p.armFault(l)
	default:
		p.deviceLine(l)
	}
}

const amdFault = "AMD-Vi: Event logged [IO_PAGE_FAULT "

// deviceLine reads what follows a driver's name and a device's address, as in "pcieport 0000:1a:01.0: ".
func (p *parser) deviceLine(l line) {
	driver, rest := cutWord(l.text)
	word, rest := cutWord(rest)
	word, isPrefix := strings.CutSuffix(word, ":")
	if !isPrefix || !identity.PCIPrefix(word).Valid {
		return
	}
	device := functionAddress(word)
	p.bus.learn(driver, device, rest)
	rest = strings.TrimPrefix(rest, "AER: ")
	switch severity, isAER := strings.CutPrefix(rest, "PCIe Bus Error: severity="); {
	case isAER:
		p.deviceEvent(l, aerKind(severity), device)
	case strings.HasPrefix(rest, "DPC: ") && strings.Contains(rest, "ERR_FATAL"):
		p.deviceEvent(l, api.EventPCIeFatal, device)
	case strings.HasPrefix(rest, amdFault):
		p.deviceEvent(l, api.EventIOMMUFault, device)
	case driver == "mlx5_core":
		p.adapterLine(l, device, rest)
	}
}

// aerKind reads both the older "Uncorrected (Fatal)" and the newer "Uncorrectable (Fatal)".
func aerKind(severity string) api.EventKind {
	severity, _, _ = strings.Cut(severity, ",")
	switch {
	case strings.HasPrefix(severity, "Correct"):
		return api.EventPCIeCorrectable
	case strings.HasSuffix(severity, " (Non-Fatal)"):
		return api.EventPCIeNonFatal
	case strings.HasSuffix(severity, " (Fatal)"):
		return api.EventPCIeFatal
	}
	return ""
}

// adapterLine reads "function:line:(pid N): message".
func (p *parser) adapterLine(l line, device, text string) {
	place, message, _ := strings.Cut(text, "): ")
	if function, _ := cutWord(place); !strings.HasSuffix(function, ":(pid") {
		return
	}
	switch {
	case strings.HasPrefix(message, "device's health compromised"), strings.HasPrefix(message, "synd 0x") && strings.Contains(message, "unrecoverable hardware error"):
		p.deviceEvent(l, api.EventAdapterFailed, device)
	case strings.Contains(message, " timeout. Will cause a leak of a command resource"):
		p.deviceEvent(l, api.EventAdapterTimeout, device)
	}
}

// intelFault reads "DMAR: [DMA Read NO_PASID] Request device [1b:00.0] fault addr …".
func (p *parser) intelFault(l line) {
	access, rest, _ := strings.Cut(strings.TrimPrefix(l.text, "DMAR: ["), "] Request device [")
	device, _, _ := strings.Cut(rest, "]")
	if !strings.ContainsAny(access, ":([") {
		p.deviceEvent(l, api.EventIOMMUFault, functionAddress(strings.ReplaceAll(device, "0x", "")))
	}
}

// armFault reads the line that names the device, or the raw record that is all that older kernels print.
func (p *parser) armFault(l line) {
	smmu, rest, _ := strings.Cut(strings.TrimPrefix(l.text, "arm-smmu-v3 "), ": ")
	if strings.ContainsAny(smmu, " ([/") || len(smmu) > maxNameBytes {
		return
	}
	rest = strings.TrimLeft(strings.TrimPrefix(rest, `\x09`), " \t")
	wasAnnounced := p.smmuFault == smmu
	p.smmuFault = ""
	switch {
	case strings.HasPrefix(rest, "event: F_"):
		_, client, _ := strings.Cut(rest, " client: ")
		client, _ = cutWord(client)
		p.deviceEvent(l, api.EventIOMMUFault, functionAddress(client))
	case strings.HasPrefix(rest, "event 0x1"): // the faults of translation, address size, access and permission
		p.smmuFault = strings.Clone(smmu)
	case wasAnnounced:
		// The upper half of the first word is the stream id, which ends in the device's bus, slot and function.
		if word, err := strconv.ParseUint(strings.TrimPrefix(rest, "#011"), 0, 64); err == nil {
			id := word >> 32
			p.deviceEvent(l, api.EventIOMMUFault, fmt.Sprintf("%s/%02x:%02x.%d", smmu, id>>8&0xff, id>>3&0x1f, id&7))
		}
	}
}

// functionAddress gives sysfs's form of an address, or nothing. One without a domain is taken to be in the first.
func functionAddress(text string) string {
	_, function, _ := strings.Cut(text, ".")
	address, ok := identity.ParseAddress(text)
	switch {
	case !ok || len(function) != 1 || !consistsOf(function, "01234567"):
		return ""
	case len(text) == len("0000:1b:00.0") && text[4] == ':' && text[7] == ':': // formatting would slow the reading of a flood
		return strings.ToLower(text)
	}
	return address.String() + "." + function
}

func (p *parser) deviceEvent(l line, kind api.EventKind, device string) {
	if kind == "" || device == "" {
		return
	}
	e := l.newEvent(kind)
	e.Device = strings.Clone(device)
	if kind == api.EventPCIeCorrectable {
		e.PerMinute = p.rate(e.Device, e.Count, l.seconds)
	}
	p.emit(e)
}

func (l line) newEvent(kind api.EventKind) *api.Event {
	e := l.event()
	e.Kind = kind
	e.Message = copyOf(l.text, maxMessageBytes)
	return e
}

// A window counts the errors of one part since its start.
type window struct {
	start float64
	count int
}

// rate counts errors in, and returns how many a minute they come to over the last ten seconds or less.
// The kernel limits its lines over a few seconds, so a longer window would understate a storm.
func (p *parser) rate(part string, count int, seconds api.Optional[float64]) int {
	const length = 10
	if !seconds.Valid {
		return 0
	}
	if p.windows == nil || len(p.windows) >= maxCards {
		p.windows = map[string]window{}
	}
	w, known := p.windows[part]
	if !known || seconds.Value < w.start-1 || seconds.Value >= w.start+length {
		w = window{start: seconds.Value}
	}
	w.count += count
	p.windows[part] = w
	return w.count * 60 / length
}

// UnknownDIMM stands for the name of a module that the kernel does not give.
const UnknownDIMM = "unknown"

// edac reads "EDAC MC1: 3 CE memory read error on LABEL (channel:0 slot:0 page:0x1a …)".
func (p *parser) edac(l line) {
	controller, rest := cutNumber(strings.TrimPrefix(l.text, "EDAC MC"))
	rest, isWhole := strings.CutPrefix(rest, ": ")
	count, rest := cutNumber(rest)
	what, rest, _ := strings.Cut(rest, " on ")
	label, details, _ := strings.Cut(rest, " (")
	if !controller.Valid || !isWhole || count.Value == 0 || strings.ContainsAny(what, ":([") || !strings.Contains(details, "page:0x") {
		return
	}
	if label == "unknown memory" || label == "any memory" || label == "" {
		label = fmt.Sprint("mc", controller.Value)
	}
	switch kind, _ := cutWord(strings.TrimPrefix(what, " ")); kind {
	case "CE":
		p.memoryEvent(l, api.EventHostMemoryCorrectable, label, count.Value)
	case "UE":
		p.memoryEvent(l, api.EventHostMemoryUncorrectable, label, count.Value)
	}
}

func dimmNamed(label string) api.Component {
	return api.Component{Kind: api.ComponentDIMM, Name: cmp.Or(copyOf(strings.TrimSpace(label), maxNameBytes), UnknownDIMM)}
}

func (p *parser) memoryEvent(l line, kind api.EventKind, label string, count int) {
	e := l.newEvent(kind)
	e.Component = dimmNamed(label)
	e.Count *= count
	if kind == api.EventHostMemoryCorrectable {
		e.PerMinute = p.rate(e.Component.Name, e.Count, l.seconds)
	}
	p.emit(e)
}
