package kernlog

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

func FuzzRead(f *testing.F) {
	for i, m := range messages {
		f.Add(fmt.Sprintf(prefixes[i%len(prefixes)].format, m.text))
	}
	f.Add(quotesHeading + "\n  journalctl -b -1:\nApr  1 07:08:09 n7 kernel: " + lostLine + "\ndmesg:\n[ 0.0] Linux version 6\n")
	f.Fuzz(func(t *testing.T, text string) {
		log, err := Read(strings.NewReader(text))
		for _, e := range log.Events {
			if e.Kind == "" || e.Count < 1 || (e.Kind == api.EventXid) != (e.Xid.Value > 0) || e.PID == api.Some(0) && e.Kind == api.EventXid {
				t.Errorf("impossible event %+v", e)
			}
			if e.PCIPrefix.Valid && identity.PCIPrefix(e.PCIPrefix.Value) != e.PCIPrefix {
				t.Errorf("address %q is not in its one form", e.PCIPrefix.Value)
			}
			if len(e.Message) > (maxLinesBetween+2)*maxMessageBytes || len(e.Host)+len(e.Stamp) > maxMessageBytes {
				t.Errorf("an event keeps too much: %+v", e)
			}
		}
		describe(t, log.Events)
		if err == nil && isOneEncoding(text) {
			if crlf, err := Read(strings.NewReader(strings.ReplaceAll(text, "\n", "\r\n"))); err == nil && !reflect.DeepEqual(crlf.Events, log.Events) {
				t.Errorf("with CRLF %+v\nwith LF %+v", crlf.Events, log.Events)
			}
		}
	})
}

func isOneEncoding(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsAny(text, "\r\x00")
}

// FuzzPrefix: whatever a program writes after its own tag, the line is never the kernel's.
func FuzzPrefix(f *testing.F) {
	for _, p := range prefixes {
		f.Add(fmt.Sprintf(p.format, lostLine))
	}
	f.Add("kernel: [ 0.0] Linux version 6")
	f.Fuzz(func(t *testing.T, text string) {
		if !isOneEncoding(text) || strings.Contains(text, "\n") {
			return
		}
		for _, prefix := range []string{"Apr  1 07:08:09 n7 me[12]: ", "2026-04-01T07:08:09Z n7 me: ", "12,9,5,-;", "<12>[ 5.1] ", "user  :warn  : [ 5.1] "} {
			if log, _ := Read(strings.NewReader(prefix + text)); len(log.Events) > 0 {
				t.Errorf("%q gave %s", prefix+text, describe(t, log.Events))
			}
		}
	})
}

// FuzzJournal: a message means the same as a JSON string, as an array of bytes, indented, and from dmesg -J.
func FuzzJournal(f *testing.F) {
	for _, m := range messages[:8] {
		f.Add(m.text)
	}
	f.Add(lostInThree)
	f.Fuzz(func(t *testing.T, message string) {
		if !utf8.ValidString(message) || strings.ContainsAny(message, "\ufeff\u00a0\x1b") {
			return
		}
		numbers := []int{}
		for _, c := range []byte(message) {
			numbers = append(numbers, int(c))
		}
		type object = map[string]any
		var want string
		for i, value := range []object{{"MESSAGE": message}, {"MESSAGE": numbers}, {"dmesg": []object{{"msg": "hello"}, {"msg": message}}}} {
			compact, _ := json.Marshal(value)
			indented, _ := json.MarshalIndent(value, "", "\t")
			for j, text := range [][]byte{compact, indented} {
				got := describe(t, read(t, string(text)).Events)
				if i+j == 0 {
					want = got
				} else if got != want {
					t.Errorf("%s\n got %s\nwant %s", text, got, want)
				}
			}
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add("4,900,91000120,c,caller=T77;a\\x5cb", "a\\b\n\xff")
	f.Add("4,9,9223372036854775807,-;", `\x`)
	f.Fuzz(func(t *testing.T, line, text string) {
		if r, ok := parseRecord(line); ok && (!strings.HasSuffix(line, ";"+r.text) || len(unescape(r.text)) > len(r.text)) {
			t.Errorf("%q gave %+v", line, r)
		}
		var escaped strings.Builder
		for _, c := range []byte(text) {
			if c < ' ' || c > '~' || c == '\\' {
				fmt.Fprintf(&escaped, `\x%02x`, c)
			} else {
				escaped.WriteByte(c)
			}
		}
		if r, ok := parseRecord("4,9,5,-;" + escaped.String()); !ok || unescape(r.text) != text {
			t.Errorf("%q came back as %q", text, unescape(r.text))
		}
	})
}
