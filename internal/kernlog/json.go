package kernlog

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/textfile"
)

// An entry is an object from journalctl -o json or dmesg -J.
type entry struct {
	Message   journalText `json:"MESSAGE"`
	Transport string      `json:"_TRANSPORT"`
	Facility  journalText `json:"SYSLOG_FACILITY"`
	Host      string      `json:"_HOSTNAME"`
	Boot      string      `json:"_BOOT_ID"`
	Micros    journalText `json:"__REALTIME_TIMESTAMP"`

	Msg          string      `json:"msg"`
	Priority     journalText `json:"pri"`
	FacilityName string      `json:"fac"`
	Time         journalText `json:"time"`
}

// journalText is a string, a number or, for text that is not printable, an array of bytes.
type journalText string

func (t *journalText) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, (*string)(t))
	case '[':
		var raw []byte
		err := json.Unmarshal(data, &raw)
		*t = journalText(raw)
		return err
	case 'n':
	default:
		*t = journalText(data)
	}
	return nil
}

// jsonLine reports whether it took the line as JSON: whole objects, or a part of an indented one.
func (s *scan) jsonLine(line []byte) bool {
	entries, opensList := cutDmesgList(line)
	switch first := line[0]; {
	case opensList:
		s.endObject()
		line = entries
	case first == '{' && isFirmwareRecord(line):
		s.endObject()
		return false
	case first == '{', bytes.HasPrefix(line, []byte("[{")):
		s.endObject()
	case first == '}', len(s.object) > 0 && len(s.object) < maxLineBytes && continuesObject(line):
	case first == '"':
		// grep leaves a member without its object.
		s.endObject()
		s.object = append(append(s.object, '{'), line...)
		s.endObject()
		return true
	default:
		s.endObject()
		return false
	}
	s.splitObjects(line)
	return true
}

// cutDmesgList takes off what dmesg -J puts before its entries, so that they can be read one at a time.
func cutDmesgList(line []byte) (entries []byte, found bool) {
	if line[0] != '{' && line[0] != '"' {
		return nil, false
	}
	value, isDmesg := bytes.CutPrefix(bytes.TrimLeft(line, "{ \t"), []byte(`"dmesg"`))
	entries, isList := bytes.CutPrefix(bytes.TrimLeft(value, ": \t"), []byte("["))
	return entries, isDmesg && isList
}

// continuesObject knows a member, and the lines of an array of bytes.
func continuesObject(line []byte) bool {
	return line[0] == '"' || line[0] == ']' || len(line) <= len("255,")
}

func (s *scan) splitObjects(line []byte) {
	for len(line) > 0 {
		if len(s.object) == 0 {
			line = bytes.TrimLeft(line, "[]}, \t")
			if !bytes.HasPrefix(line, []byte("{")) {
				s.notJSON(line)
				return
			}
		}
		length, ended := s.splitter.Scan(line)
		s.object = append(s.object, line[:length]...)
		line = line[length:]
		switch {
		case ended:
			s.takeObject()
		case s.splitter.InString(): // the line is cut short
			s.endObject()
		}
	}
}

// endObject closes an object whose end is missing.
func (s *scan) endObject() {
	if len(s.object) > 0 {
		s.object = append(bytes.TrimSuffix(s.object, []byte(",")), '}')
		s.takeObject()
	}
}

func (s *scan) takeObject() {
	object := s.object
	s.object = object[:0]
	s.splitter = textfile.JSONSplitter{}

	isSameBoot := bytes.Contains(object, s.lastBoot) || !bytes.Contains(object, []byte(`"_BOOT_ID"`))
	if isSameBoot && s.HasKernelLine && !isOfInterest(object) && !hasMessageInBytes(object) {
		return
	}
	var e entry
	if json.Unmarshal(object, &e) != nil || e.Message == "" && e.Msg == "" && e.Boot == "" {
		s.notJSON(object[1 : len(object)-1])
		return
	}
	s.entry(e)
}

// notJSON reads as text what is damaged, or is no log's JSON.
func (s *scan) notJSON(text []byte) {
	if isOfInterest(text) {
		s.textLine(string(text))
	}
}

func hasMessageInBytes(data []byte) bool {
	_, value, _ := bytes.Cut(data, []byte(`"MESSAGE"`))
	return bytes.HasPrefix(bytes.TrimLeft(value, " \t:"), []byte("["))
}

func (s *scan) entry(e entry) {
	text := textfile.Clean(string(e.Message) + e.Msg)
	priority, _ := strconv.Atoi(string(e.Priority))
	p := prefix{host: e.Host, stamp: string(e.Time)}
	p.detach()
	p.foreign = priority >= firstUserPriority || e.Transport != "" && e.Transport != "kernel" ||
		e.Facility != "" && e.Facility != "0" || e.FacilityName != "" && e.FacilityName != "kern"
	if micros, err := strconv.ParseInt(string(e.Micros), 10, 57); err == nil && micros > 0 {
		p.time = api.Some(time.UnixMicro(micros).UTC())
		p.stamp = p.time.Value.Format(time.RFC3339)
	}
	m := s.hostLog(p.host)
	if e.Boot != "" && len(e.Boot) <= maxNameBytes {
		if m.boot != "" && m.boot != e.Boot {
			s.checkOrder(m, p)
			m.reboot(s.event(p))
		}
		m.boot = e.Boot
		s.lastBoot = []byte(e.Boot)
	}
	s.HasKernelLine = s.HasKernelLine || !p.foreign && text != "" && (e.Message != "" || e.Priority != "")
	if start := indexOfMessage(text); start >= 0 {
		p.rest = text[:start]
		s.message(p, copyOf(text[start:], maxMessageBytes), 1)
	} else {
		p.rest = text
		s.kernelLine(p)
		s.hardwareLine(p, "")
	}
}
