package health

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// A setting is something that cards of one model should have alike.
type setting struct {
	name string
	// key is the reading's, for its age.
	key string
	// differs is the code for a card that is unlike the others, and shared for cards that are all under the default.
	differs, shared string
	// read returns the card's value, and its default or 0.
	read func(*card) (value api.Optional[float64], byDefault float64)
	// tolerance is the share by which two values may differ and be the same.
	tolerance float64
	text      func(float64) string
}

const powerTolerance = 0.03

var settings = [...]setting{
	{"the power limit", "power_limit_watts", codePowerLimitDiffers, codePowerCapped, powerLimitOf, powerTolerance, format.Watts},
	{"the application clock", "application_clock_mhz", codeClocksDiffer, codeClocksSet, applicationClockOf, 0.01, format.Megahertz},
	{"the application clock of memory", "application_clock_mhz", codeClocksDiffer, codeClocksSet, memoryClockOf, 0.01, format.Megahertz},
	{"ECC", "ecc", codeECCDiffers, codeECCOff, eccOf, 0, enabled},
	{"the memory size", "memory_bytes", codeMemoryDiffers, "", memoryOf, 0.01, byteCount},
	{"the SM count", "sm_count", codeSMCountDiffers, "", smCountOf, 0, plainNumber},
}

func powerLimitOf(c *card) (api.Optional[float64], float64) {
	return c.sample.PowerLimitWatts, c.sample.DefaultPowerLimitWatts.Value
}

func applicationClockOf(c *card) (api.Optional[float64], float64) {
	return asFloat(c.sample.ApplicationClockMHz, true), float64(c.sample.DefaultApplicationClockMHz.Value)
}

func memoryClockOf(c *card) (api.Optional[float64], float64) {
	return asFloat(c.sample.ApplicationMemoryClockMHz, true), float64(c.sample.DefaultApplicationMemoryClockMHz.Value)
}

// eccOf gives a default only for a data-centre card. Others start with ECC off.
func eccOf(c *card) (api.Optional[float64], float64) {
	return api.Optional[float64]{Value: oneIf(c.ECC.Value), Valid: c.ECC.Valid}, oneIf(c.isDataCenter())
}

// memoryOf leaves out a card whose ECC is off, which gives some models more, and one that is shared out.
func memoryOf(c *card) (api.Optional[float64], float64) {
	return asFloat(c.MemoryBytes, c.ECC != api.Some(false) && !c.Virtual.Value && !c.MIG.Value), 0
}

func smCountOf(c *card) (api.Optional[float64], float64) {
	return asFloat(c.SMCount, !c.Virtual.Value && !c.MIG.Value), 0
}

// isDataCenter knows such a card by its having ECC and no fan of its own.
func (c *card) isDataCenter() bool {
	return c.ECC.Valid && !c.Integrated.Value && c.sample.Unavailable["fan_percent"] == api.Unsupported
}

// likeOf lists the fresh cards of a card's model, with itself.
func (e *evaluator) likeOf(c *card) (like []*card) {
	for i := range e.cards {
		if peer := &e.cards[i]; peer.Name.Valid && peer.Name == c.Name && e.isFresh(*peer) {
			like = append(like, peer)
		}
	}
	return like
}

// models groups the fresh cards by model, in the order of their first.
func (e *evaluator) models() (groups [][]*card) {
	for i := range e.cards {
		c := &e.cards[i]
		isGrouped := slices.ContainsFunc(groups, func(group []*card) bool { return group[0].Name == c.Name })
		if !isGrouped && c.Name.Valid && e.isFresh(*c) {
			groups = append(groups, e.likeOf(c))
		}
	}
	return groups
}

// A question is whether a code holds of a card, or with no card of the node.
type question struct {
	code string
	card *card
}

// A tally gathers the evidence of several settings into one observation for each question.
type tally struct {
	order    []question
	keys     map[question]string
	evidence map[question][]string
}

// add records that a question has been asked. With no evidence, the answer is no.
func (t *tally) add(q question, key, evidence string) {
	if _, known := t.keys[q]; !known {
		t.order = append(t.order, q)
		t.keys[q] = key
	}
	if evidence != "" {
		t.evidence[q] = append(t.evidence[q], evidence)
	}
}

// isReported is true of a finding that stands, and of a state that an operator has accepted.
func (e *evaluator) isReported(o observation) bool {
	return e.stands(o.code, o.card) || e.state.Conditions[o.key()].Evidence != ""
}

// checkSettings warns of a card that is set unlike its like. What they all share is a choice, and is only noted.
func (e *evaluator) checkSettings() {
	t := &tally{keys: map[question]string{}, evidence: map[question][]string{}}
	models := e.models()
	for _, group := range models {
		for i := range settings {
			settings[i].compare(group, t)
		}
		noteVBIOS(group, t)
		notePersistence(group, t)
	}
	if models != nil {
		t.add(question{code: codeMixedModels}, "", describeMix(slices.Concat(models...), nameOf))
	}

	// A job that sees some of the cards cannot say that they are all alike, nor can anyone while a card does not answer.
	seesAll := (!e.Confined || !e.IsOnly) && !slices.ContainsFunc(e.cards, func(c card) bool { return !e.isFresh(c) })
	for _, q := range t.order {
		evidence := strings.Join(t.evidence[q], ". ")
		o := observation{code: q.code, holds: evidence != "", time: e.Time, evidence: evidence}
		if q.card != nil {
			o = q.card.reading(t.keys[q], q.code, o.holds, evidence)
		} else {
			o.time = models[0][0].sample.Time
		}
		o.isConfirmed = e.IsOnly
		if o.holds || seesAll || !e.isReported(o) {
			e.observe(o)
		}
	}
}

// A value is one card's setting.
type value struct {
	card          *card
	is, byDefault float64
}

func (s *setting) isSame(a, b float64) bool {
	return math.Abs(a-b) <= s.tolerance*max(a, b)
}

func (s *setting) isDefault(v value) bool {
	return v.byDefault > 0 && s.isSame(v.is, v.byDefault)
}

func (s *setting) compare(group []*card, t *tally) {
	var values []value
	for _, c := range group {
		if is, byDefault := s.read(c); is.Valid {
			values = append(values, value{c, is.Value, byDefault})
		}
	}
	if values == nil {
		return
	}
	usual, whose := s.usual(values)
	lowered := map[*card]string{}
	for _, v := range values {
		evidence := ""
		if whose != "" && s.isUnlike(v, usual) {
			evidence = fmt.Sprintf("%s is %s, and %s on %s", s.name, s.text(v.is), s.text(usual.is), whose)
		} else if v.is < v.byDefault && !s.isDefault(v) {
			lowered[v.card] = fmt.Sprintf("%s is %s, and %s by default", s.name, s.text(v.is), s.text(v.byDefault))
		}
		t.add(question{s.differs, v.card}, s.key, evidence)
	}
	if s.shared != "" && values[0].byDefault > 0 {
		evidence, _ := describeEach(group, func(c *card) string { return lowered[c] })
		t.add(question{code: s.shared}, "", evidence)
	}
}

// usual returns the value that most have. Failing that, it returns one that is at its default, or else no words for whose it is.
func (s *setting) usual(values []value) (_ value, whose string) {
	// Each stands for the first that is the same as it.
	firsts := make([]int, len(values))
	for i, v := range values {
		firsts[i] = slices.IndexFunc(values, func(first value) bool { return s.isSame(first.is, v.is) })
	}
	if i, ok := suite.Majority(firsts); ok {
		return values[i], "most cards like it"
	}
	if i := slices.IndexFunc(values, s.isDefault); i >= 0 {
		return values[i], fmt.Sprintf("gpu %d, which has the default", values[i].card.Index)
	}
	return value{}, ""
}

func (s *setting) isUnlike(v, usual value) bool {
	return !s.isSame(v.is, usual.is) && !s.isBoardsOwn(v, usual)
}

// PowerLimitDiffers is the rule of power_limit_differs, for cards on different nodes. It takes the usual limit for a default.
func PowerLimitDiffers(watts, byDefault, usual float64) bool {
	s := setting{tolerance: powerTolerance}
	return s.isUnlike(value{is: watts, byDefault: byDefault}, value{is: usual, byDefault: usual})
}

// isBoardsOwn is true of the small difference between two makers' boards of one model, each at its default.
func (s *setting) isBoardsOwn(a, b value) bool {
	return s.isDefault(a) && s.isDefault(b) && min(a.is, b.is) >= suite.SiblingFraction*max(a.is, b.is)
}

func asFloat[T int | uint64](reading api.Optional[T], isComparable bool) api.Optional[float64] {
	return api.Optional[float64]{Value: float64(reading.Value), Valid: reading.Valid && isComparable}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func byteCount(v float64) string   { return format.Bytes(uint64(v)) }
func plainNumber(v float64) string { return fmt.Sprintf("%.0f", v) }

func enabled(v float64) string {
	if v == 0 {
		return "disabled"
	}
	return "enabled"
}
