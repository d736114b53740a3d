package kernlog

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
)

// A prefix is what dmesg, journalctl or a syslog daemon put before a message.
type prefix struct {
	host, stamp string
	time        api.Optional[time.Time]
	// uptime is the kernel's own time, in seconds since it started.
	uptime api.Optional[float64]
	// isKernels is set if the form of the prefix says that the log is the kernel's.
	isKernels bool
	// foreign is set if a program wrote the message, and not the kernel.
	foreign bool
	// escaped is set for a record of /dev/kmsg.
	escaped bool
	// rest is what was not understood, such as another driver's unfinished line.
	rest string
}

func parsePrefix(text string) (p prefix) {
	text = strings.TrimLeft(text, " \t>\"`")
	if r, ok := parseRecord(text); ok {
		seconds := r.uptime.Seconds()
		return prefix{stamp: uptimeStamp(seconds), uptime: api.Some(seconds), isKernels: true, foreign: r.priority >= firstUserPriority, escaped: true, rest: r.text}
	}
	text = p.cutPriority(text)
	text, isSyslog := p.cutStamp(text)

	host, afterHost := cutWord(text)
	tag, afterTag := cutWord(afterHost)
	switch {
	case host == "kernel:":
		p.isKernels = true
		text = afterHost
	case tag == "kernel:" && !isProgram(host):
		p.isKernels = true
		p.host = strings.TrimSuffix(host, ":")
		text = afterTag
	case isSyslog && strings.HasSuffix(tag, ":") && !strings.HasSuffix(host, ":"):
		p.foreign = true
	case p.stamp == "" && strings.HasSuffix(host, ":") && strings.HasPrefix(tag, "[") && !isProgram(host):
		// pdsh and clush put the host's name before each line of dmesg.
		p.host = strings.TrimSuffix(host, ":")
		text = afterHost
	default:
		// Behind a prefix of unknown form, the first tag still says who wrote the line.
		for word := range strings.FieldsSeq(text) {
			if word == "kernel:" {
				p.isKernels = true
				break
			}
			p.foreign = p.foreign || isProgram(word)
		}
	}
	if strings.HasPrefix(text, "[") {
		text, _ = p.cutStamp(text)
	}
	p.rest = text
	return p
}

// isForged reports whether the message behind the prefix is a user's words, and not the driver's.
func (p *prefix) isForged(message string) bool {
	return p.foreign || isQuoted(p.rest, message)
}

// detach keeps an event from holding on to all of a long line.
func (p *prefix) detach() {
	p.host = copyOf(p.host, maxNameBytes)
	p.stamp = copyOf(p.stamp, maxNameBytes)
}

func uptimeStamp(seconds float64) string {
	return fmt.Sprintf("%.6f", seconds)
}

// isProgram recognises a tag such as "sshd[900]:".
func isProgram(word string) bool {
	name, pid, _ := strings.Cut(word, "[")
	pid, ok := strings.CutSuffix(pid, "]:")
	return ok && name != "" && name != "kernel" && consistsOf(pid, digits)
}

// cutPriority reads the "<4>" of dmesg -r, or the "kern  :warn  : " of dmesg -x.
func (p *prefix) cutPriority(text string) string {
	if rest, ok := strings.CutPrefix(text, "<"); ok {
		if priority, rest := cutNumber(rest); priority.Valid && strings.HasPrefix(rest, ">") {
			p.foreign = priority.Value >= firstUserPriority
			p.isKernels = true
			return rest[1:]
		}
	}
	facility, rest, _ := strings.Cut(text, ":")
	level, rest, _ := strings.Cut(rest, ":")
	switch strings.TrimRight(level, " ") {
	case "emerg", "alert", "crit", "err", "warn", "notice", "info", "debug":
		p.foreign = strings.TrimRight(facility, " ") != "kern"
		p.isKernels = true
		return strings.TrimLeft(rest, " ")
	}
	return text
}

// cutStamp reads a time, and reports whether a host and a tag follow that form of it.
func (p *prefix) cutStamp(text string) (rest string, isSyslog bool) {
	var stamp string
	switch word, afterWord := cutWord(text); {
	case strings.HasPrefix(word, "["):
		stamp, rest, _ = strings.Cut(text[1:], "]")
		rest = strings.TrimLeft(rest, " ")
		p.readDmesgStamp(strings.TrimSpace(stamp))
	case len(word) > 19 && word[4] == '-' && word[10] == 'T':
		stamp = word
		rest = afterWord
		isSyslog = word[19] != ','
		p.isKernels = p.isKernels || !isSyslog
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
			if t, err := time.Parse(layout, word); err == nil {
				p.time = api.Some(t.UTC())
				break
			}
		}
	case len(word) == 17 && word[10] == '.' && consistsOf(word, digits+"."):
		stamp = word
		rest = afterWord
		isSyslog = true
		if micros, err := strconv.ParseInt(word[:10]+word[11:], 10, 64); err == nil {
			p.time = api.Some(time.UnixMicro(micros).UTC())
		}
	default:
		// "Mar  3 04:05:06" in any language, or "Tue 2026-03-03 04:05:06 UTC".
		day, afterDay := cutWord(afterWord)
		clock, afterClock := cutWord(afterDay)
		if !consistsOf(day, digits+"-") || len(clock) < 8 || clock[2] != ':' || clock[5] != ':' {
			return text, false
		}
		rest = afterClock
		isSyslog = true
		if len(day) > 2 {
			_, rest = cutWord(rest)
		}
		stamp = text[:len(text)-len(rest)]
	}
	if p.stamp == "" {
		p.stamp = strings.TrimSpace(stamp)
	}
	return rest, isSyslog
}

// readDmesgStamp knows what dmesg puts in brackets: an uptime, a step from the last line, or a date in words.
func (p *prefix) readDmesgStamp(stamp string) {
	first, _ := cutWord(stamp)
	_, fraction, hasFraction := strings.Cut(first, ".")
	switch {
	case !hasFraction || !consistsOf(first, digits+"+."):
		isInWords := first != "" && !strings.ContainsAny(first[:1], digits)
		p.isKernels = p.isKernels || isInWords && strings.Contains(stamp, ":") && consistsOf(afterLast(stamp, " "), digits+":")
	case len(fraction) == len("000"): // the X server's
	default:
		p.isKernels = true
		if seconds, err := strconv.ParseFloat(first, 64); err == nil && first[0] != '+' {
			p.uptime = api.Some(seconds)
		}
	}
}
