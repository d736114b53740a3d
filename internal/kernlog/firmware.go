package kernlog

import (
	"bytes"
	"strings"

	"github.com/gpud/gpud/api"
)

// An errorRecord is one section of what the firmware reports (APEI). Many servers
// handle errors there first, and the kernel then prints no line of AER's or EDAC's.
type errorRecord struct {
	// severity is "corrected", "recoverable" or "fatal". unit is the firmware's name for the part.
	severity, unit string
	isPCIe         bool
	// memory is an uncorrectable error that waits for its module's name.
	memory *api.Event
}

// firmwareRecord reads a line such as "{1}[Hardware Error]:   section_type: memory error".
func (p *parser) firmwareRecord(l line) {
	number, text := cutNumber(l.text[1:])
	text, isRecord := strings.CutPrefix(text, "}[Hardware Error]:")
	if !number.Valid || !isRecord {
		return
	}
	key, value, _ := strings.Cut(strings.TrimSpace(text), ": ")
	r := &p.record
	switch {
	case key == "event severity", strings.HasPrefix(key, "Error ") && strings.HasSuffix(key, ", type"):
		p.flushRecord()
		*r = errorRecord{severity: copyOf(value, maxNameBytes)}
	case key == "fru_text":
		r.unit = copyOf(value, maxNameBytes)
	case key == "section_type":
		p.flushRecord()
		r.isPCIe = value == "PCIe error"
		// The kernel prints too few corrected ones to give a rate.
		if value == "memory error" && (r.severity == "recoverable" || r.severity == "fatal") {
			l.text += ", " + r.severity
			r.memory = new(*l.newEvent(api.EventHostMemoryUncorrectable))
			r.memory.Component = dimmNamed(r.unit)
		}
	case key == "DIMM location" && r.memory != nil && !strings.HasPrefix(value, "not present"):
		r.memory.Component = dimmNamed(value)
		p.flushRecord()
	case key == "device_id" && r.isPCIe:
		kinds := map[string]api.EventKind{"corrected": api.EventPCIeCorrectable, "recoverable": api.EventPCIeNonFatal, "fatal": api.EventPCIeFatal}
		l.text += ", PCIe error, " + r.severity
		p.deviceEvent(l, kinds[r.severity], functionAddress(value))
	}
}

func (p *parser) flushRecord() {
	if e := p.record.memory; e != nil {
		p.record.memory = nil
		p.emit(e)
	}
}

// isFirmwareRecord tells such a line from JSON, in a log that was saved with no prefixes.
func isFirmwareRecord(line []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(line[1:], digits), []byte("}[Hardware Error]:"))
}
