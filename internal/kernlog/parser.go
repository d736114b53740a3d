// Package kernlog turns what the NVIDIA driver writes to the kernel log into events, and what
// the kernel says of the hardware around the GPUs. It judges nothing.
package kernlog

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

const (
	driverTag = "NVRM: "
	switchTag = "SXid ("
	// maxMessageBytes is twice what the kernel keeps of a record.
	maxMessageBytes = 2048
	// maxLinesBetween is how many of the driver's lines may come between the parts of a message.
	maxLinesBetween = 8
	// maxLinesOfProbe is how many may come between an unsupported card and the end of the load.
	maxLinesOfProbe = 32
)

// A parser reads the messages of one machine, in order. The driver spreads some
// over several lines, between which others may come.
type parser struct {
	emit     func(*api.Event)
	unparsed int
	// seen counts the driver's lines.
	seen int

	// cards holds what the log has said of each address, and lastNamed the latest of them.
	cards     map[string]card
	lastNamed string

	introduced opening // "The NVIDIA GPU …", of which the next lines say more
	mismatch   opening
	initCause  string
	trace      trace
	// unsupported counts the cards that the driver has turned down while loading. turnedDown is the last of them.
	unsupported int
	turnedDown  opening
	// failedProbe waits for the banner that its load prints next, unless no card at all was probed.
	failedProbe opening
	// failedInits holds, by address, the failures that wait for their second line.
	// One that was flushed stays with a count of zero.
	failedInits map[string]*api.Event

	hardwareState
}

type card struct {
	uuid   api.UUID
	serial string
	// lost is set by an Xid 79, which the driver goes on to repeat in words.
	lost bool
}

// An opening is the first part of a message.
type opening struct {
	event api.Event
	until int
}

func newParser(emit func(*api.Event)) *parser {
	return &parser{emit: emit, cards: map[string]card{}, failedInits: map[string]*api.Event{}}
}

// indexOfMessage finds where the driver's text starts, which may be glued to another's.
func indexOfMessage(text string) int {
	driver, nvswitch := strings.Index(text, driverTag), strings.Index(text, switchTag)
	if nvswitch < 0 || driver >= 0 && driver < nvswitch {
		return driver
	}
	if name := strings.LastIndex(text[:nvswitch], "nvidia-nvswitch"); name >= 0 {
		return name
	}
	return nvswitch
}

// message reads text that starts at [indexOfMessage]. e says when and where it was written.
func (p *parser) message(e *api.Event, text string) {
	text = strings.TrimRight(text[:min(len(text), maxMessageBytes)], " \t\n")
	if !strings.HasPrefix(text, driverTag) {
		p.sxid(e, text)
		return
	}
	for more := true; more; {
		p.seen++
		e.Message = text
		body := strings.TrimLeft(strings.TrimPrefix(text, driverTag), " ")
		// These two hold a process's name, so nothing after their start begins a message.
		if rest, ok := strings.CutPrefix(body, "Xid ("); ok {
			p.xid(e, rest)
			return
		}
		if strings.HasPrefix(body, "API mismatch: ") {
			p.flushMismatch()
			p.mismatch = opening{*e, p.seen + maxLinesBetween}
			p.versions()
			return
		}
		var line string
		line, text, more = strings.Cut(body, driverTag)
		text = driverTag + text
		for _, newline := range []string{"\n", `\x0a`, "#012", `\n`} {
			line, _, _ = strings.Cut(line, newline)
		}
		p.line(*e, strings.TrimSpace(line))
	}
}

func (p *parser) xid(e *api.Event, text string) {
	if !parseXid(e, text) {
		p.unparsed++
		return
	}
	if lacksItsEnd(e) {
		p.unparsed++
	}
	if e.Xid.Value == XidLost {
		p.learn(e.PCIPrefix.Value, func(c *card) { c.lost = true })
	}
	p.report(e)
}

func (p *parser) sxid(e *api.Event, text string) {
	name, rest, _ := strings.Cut(text, switchTag)
	e.Message = text
	e.Switch = numberAfter(name, "nvswitch")
	if isEvent, ok := parseSXid(e, rest); !ok {
		p.unparsed++
	} else if isEvent {
		p.emit(e)
	}
}

// line reads one line that is not an Xid.
func (p *parser) line(e api.Event, line string) {
	e.Message = driverTag + line
	if rest, ok := strings.CutPrefix(line, "GPU "); ok {
		word, rest := cutWord(strings.TrimPrefix(rest, "at "))
		e.PCIPrefix = identity.PCIPrefix(strings.TrimSuffix(word, ":"))
		if e.PCIPrefix.Valid {
			line = rest
		}
	}
	starts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
	switch address := e.PCIPrefix.Value; {
	case starts("GPU has fallen"), starts("has fallen"):
		p.lost(&e)
	case starts("The NVIDIA GPU "), starts("fallen off the bus and"), starts("installed in this system"), starts("(PCI ID"),
		starts("The NVIDIA ") && strings.Contains(line, " GPU installed in this system"), starts("supported through the NVIDIA "):
		p.introduction(e, line)
	case starts("RmInitAdapter failed"), starts("rm_init_adapter"):
		p.failedInit(e, line)
	case strings.Contains(line, "RmInitAdapter: "):
		p.initCause = e.Message + " "
	case starts("The NVIDIA probe routine failed"):
		e.Kind = api.EventProbeFailed
		e.Devices = numberAfter(line, "for ").Value
		p.flushProbe()
		p.failedProbe = opening{e, p.seen + maxLinesBetween}
	case starts("loading NVIDIA"):
		p.loaded(&e)
	case starts("No NVIDIA "), starts("None of the NVIDIA "):
		// The driver gives up, and will not say that it has loaded.
		p.unsupported = 0
		p.flushProbe()
	case starts("GPU-") && address != "":
		uuid, _ := cutWord(line)
		p.learn(address, func(c *card) { c.uuid = api.UUID(uuid) })
		p.lastNamed = address
	case starts("GPU Board Serial Number: "):
		p.learn(p.lastNamed, func(c *card) { c.serial = afterLast(line, " ") })
	case starts("GPU serial number is "):
		p.learn(address, func(c *card) { c.serial = strings.TrimSuffix(afterLast(line, " "), ".") })
	case p.seen <= p.mismatch.until && strings.Contains(line, "version"):
		p.mismatch.event.Message += " " + line
		p.versions()
	default:
		p.phrase(e, line)
	}
}

// phrases are the messages that are known by a part, since a function's name or a GPU's number may come first.
var phrases = [...]struct {
	text string
	kind api.EventKind
}{
	{"uvm encountered global fatal error", api.EventRebootRequired},
	// The brackets set a status that was returned apart from one that an assertion only compares with.
	{"[NV_ERR_GPU_IS_LOST]", api.EventLostAssertion},
	{"[NV_ERR_RESET_REQUIRED]", api.EventResetAssertion},
	{"request_irq() failed", api.EventInitFailed},
	{"No interrupts of any type are available", api.EventInitFailed},
	{"postRxDetLinkMask failed", api.EventLinkDiscoveryFailed},
}

func (p *parser) phrase(e api.Event, line string) {
	for _, phrase := range phrases {
		if strings.Contains(line, phrase.text) {
			e.Kind = phrase.kind
			p.report(&e)
			return
		}
	}
}

// loaded tells how many cards this load has turned down, since the driver says so before it says that it has loaded.
func (p *parser) loaded(e *api.Event) {
	if p.isSameLoad(e) {
		e.Devices = p.unsupported
	}
	// A load is no remedy for its own failure, which so comes after it. An unsupported card's has its own event.
	var own opening
	if p.seen <= p.failedProbe.until && p.failedProbe.event.Devices > e.Devices {
		own, p.failedProbe = p.failedProbe, opening{}
	}
	p.restart(e, api.EventDriverLoaded)
	p.failedProbe = own
	p.flushProbe()
}

func (p *parser) flushProbe() {
	if failed := p.failedProbe.event; failed.Kind != "" {
		p.failedProbe = opening{}
		p.emit(&failed)
	}
}

func (p *parser) isSameLoad(e *api.Event) bool {
	return p.seen <= p.turnedDown.until && e.FirstSeen.Value.Sub(p.turnedDown.event.FirstSeen.Value) < time.Minute
}

// maxCards bounds what a garbled log can make a parser remember.
const maxCards = 256

func (p *parser) learn(address string, change func(*card)) {
	if c, known := p.cards[address]; address != "" && (known || len(p.cards) < maxCards) {
		change(&c)
		p.cards[address] = c
	}
}

func (p *parser) report(e *api.Event) {
	c := p.cards[e.PCIPrefix.Value]
	e.UUID = c.uuid
	e.Serial = c.serial
	p.emit(e)
}

func (p *parser) lost(e *api.Event) {
	if !p.cards[e.PCIPrefix.Value].lost {
		e.Kind = api.EventXid
		e.Xid = api.Some(XidLost)
		e.Inferred = true
		p.report(e)
	}
}

// introduction follows the messages that begin alike: of a lost card, and of an unsupported one.
// That of a card which needs a legacy driver gives its model, and no address.
func (p *parser) introduction(e api.Event, line string) {
	if rest, ok := strings.CutPrefix(line, "The NVIDIA GPU "); ok {
		address, _ := cutWord(rest)
		e.PCIPrefix = identity.PCIPrefix(address)
	} else if p.seen <= p.introduced.until && !strings.HasPrefix(line, "The NVIDIA ") {
		e = p.introduced.event
		e.Message += " " + line
	}
	p.introduced = opening{}
	switch {
	case strings.Contains(line, "fallen off the bus"):
		p.lost(&e)
	case strings.Contains(line, "not supported"), strings.Contains(line, "supported through the NVIDIA "):
		if !p.isSameLoad(&e) {
			p.unsupported = 0
		}
		p.unsupported++
		p.turnedDown = opening{e, p.seen + maxLinesOfProbe}
		e.Kind = api.EventUnsupportedGPU
		p.report(&e)
	case len(e.Message) < maxMessageBytes:
		p.introduced = opening{e, p.seen + maxLinesBetween}
	}
}

// failedInit makes one event of the driver's pair of lines, or of either alone.
func (p *parser) failedInit(e api.Event, line string) {
	address := e.PCIPrefix.Value
	first := p.failedInits[address]
	delete(p.failedInits, address)
	e.Kind = api.EventInitFailed

	if code, isFirst := strings.CutPrefix(line, "RmInitAdapter failed"); isFirst {
		if first != nil && first.Count > 0 {
			p.report(first)
		}
		if len(p.failedInits) >= maxCards {
			p.flush()
			clear(p.failedInits)
		}
		e.InitCode = strings.Trim(code, "! ()")
		e.Message = p.initCause + e.Message
		p.initCause = ""
		p.failedInits[address] = &e
		return
	}
	if first != nil {
		e = *first
	}
	e.Minor = numberAfter(line, "minor number ")
	if !e.Minor.Valid {
		e.Minor = numberAfter(line, "rm_init_adapter(")
	}
	if e.Count > 0 {
		p.report(&e)
	}
}

// versions ends a mismatch once its lines have given both versions.
func (p *parser) versions() {
	e := &p.mismatch.event
	text := e.Message
	if _, rest, ok := strings.Cut(text, "the client '"); ok {
		if end := strings.LastIndex(rest, "' (pid "); end >= 0 {
			text = rest[end:]
			e.Process = api.Some(rest[:end])
			e.PID = numberAfter(text, "(pid ")
		}
	}
	for _, version := range []*string{&e.ClientVersion, &e.ModuleVersion} {
		_, text, _ = strings.Cut(text, "the version ")
		*version = strings.TrimSuffix(text[:len(text)-len(strings.TrimLeft(text, digits+"."))], ".")
	}
	if e.ModuleVersion != "" {
		p.flushMismatch()
	}
}

func (p *parser) flushMismatch() {
	e := p.mismatch.event
	if p.mismatch.until > 0 {
		e.Kind = api.EventVersionMismatch
		p.mismatch = opening{}
		p.emit(&e)
	}
}

// flush gives up waiting for the rest of any message.
func (p *parser) flush() {
	p.flushRecord()
	p.flushMismatch()
	p.flushProbe()
	for _, address := range slices.Sorted(maps.Keys(p.failedInits)) {
		if waiting := p.failedInits[address]; waiting.Count > 0 {
			p.report(waiting)
			waiting.Count = 0
		}
	}
}

// restart forgets the cards, since another may now sit at the same address.
func (p *parser) restart(e *api.Event, kind api.EventKind) {
	p.flush()
	clear(p.cards)
	clear(p.windows)
	clear(p.failedInits)
	p.introduced = opening{}
	p.initCause = ""
	p.lastNamed = ""
	p.unsupported = 0
	e.Kind = kind
	p.emit(e)
}
