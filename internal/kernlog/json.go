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

	Dmesg        json.RawMessage `json:"dmesg"`
	Msg          string          `json:"msg"`
	Priority     journalText     `json:"pri"`
	FacilityName string          `json:"fac"`
	Time         journalText     `json:"time"`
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

// jsonLine reports whether it took the line as JSON, or as part of an indented object.
func (s *scan) jsonLine(line []byte) bool {
	last := line[len(line)-1]
	switch first := line[0]; {
	case first == '}' || last == '{' && len(line) <= len(`"dmesg": [{`):
		s.endObject()
		if last == '{' {
			s.object = append(s.object, '{')
		}
	case len(s.object) > 0 && (first == '"' || first == ']' || len(line) <= len("255,")) && len(s.object) < maxLineBytes:
		s.object = append(s.object, line...)
	case first == '{' || first == '[' && bytes.HasPrefix(line, []byte("[{")):
		s.endObject()
		return s.jsonValue(bytes.TrimSuffix(line, []byte(",")))
	case first == '"':
		// grep leaves a member without its object.
		s.object = append(append(s.object, '{'), line...)
		s.endObject()
	default:
		s.endObject()
		return false
	}
	return true
}

func (s *scan) endObject() {
	if len(s.object) == 0 {
		return
	}
	object := append(bytes.TrimSuffix(s.object, []byte(",")), '}')
	if s.object = object[:0]; !s.jsonValue(object) {
		s.textLine(string(object[1 : len(object)-1]))
	}
}

// jsonValue returns false for JSON that is cut short or of another kind, which is then read as text.
func (s *scan) jsonValue(data []byte) bool {
	isSameBoot := bytes.Contains(data, s.lastBoot) || !bytes.Contains(data, []byte(`"_BOOT_ID"`))
	if isSameBoot && !isOfInterest(data) && !hasMessageInBytes(data) {
		return true
	}
	var top entry
	if data[0] == '[' && json.Valid(data) {
		top.Dmesg = data
	} else if json.Unmarshal(data, &top) != nil {
		return false
	}
	isLog := s.entry(top)
	if top.Dmesg == nil {
		return isLog
	}
	// One at a time, since an entry takes far more memory than its JSON.
	list := json.NewDecoder(bytes.NewReader(top.Dmesg))
	if opening, _ := list.Token(); opening == json.Delim('[') {
		for list.More() {
			var e entry
			if list.Decode(&e) != nil {
				return isLog
			}
			isLog = s.entry(e) || isLog
		}
	}
	return isLog
}

func hasMessageInBytes(data []byte) bool {
	_, value, _ := bytes.Cut(data, []byte(`"MESSAGE"`))
	return bytes.HasPrefix(bytes.TrimLeft(value, " \t:"), []byte("["))
}

// entry reports whether the object was one of a log.
func (s *scan) entry(e entry) bool {
	if e.Message == "" && e.Msg == "" && e.Boot == "" {
		return false
	}
	text := textfile.Tidy(string(e.Message) + e.Msg)
	priority, _ := strconv.Atoi(string(e.Priority))
	p := prefix{host: e.Host, stamp: string(e.Time)}
	p.detach()
	p.foreign = priority >= firstUserPriority || e.Transport != "" && e.Transport != "kernel" ||
		e.Facility != "" && e.Facility != "0" || e.FacilityName != "" && e.FacilityName != "kern"
	if micros, err := strconv.ParseInt(string(e.Micros), 10, 57); err == nil && micros > 0 {
		p.time = api.Some(time.UnixMicro(micros).UTC())
		p.stamp = p.time.Value.Format(time.RFC3339)
	}
	if m := s.machine(p.host); e.Boot != "" && len(e.Boot) <= maxNameBytes {
		if m.boot != "" && m.boot != e.Boot {
			s.checkOrder(m, p)
			m.restart(s.event(p), api.EventBoot)
		}
		m.boot, s.lastBoot = e.Boot, []byte(e.Boot)
	}
	if start := indexOfMessage(text); start >= 0 {
		s.message(p, copyOf(text[start:], maxMessageBytes), 1)
	}
	return true
}
