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

// sameModelAs lists the fresh cards of a card's model, with itself.
func (e *evaluator) sameModelAs(c *card) (same []*card) {
	for i := range e.cards {
		if peer := &e.cards[i]; peer.Name.Valid && peer.Name == c.Name && e.isFresh(*peer) {
			same = append(same, peer)
		}
	}
	return same
}

// models groups the fresh cards by model, in the order of their first.
func (e *evaluator) models() (groups [][]*card) {
	for i := range e.cards {
		c := &e.cards[i]
		isGrouped := slices.ContainsFunc(groups, func(group []*card) bool { return group[0].Name == c.Name })
		if !isGrouped && c.Name.Valid && e.isFresh(*c) {
			groups = append(groups, e.sameModelAs(c))
		}
	}
	return groups
}

// A ruleKey is a code and its card, which is nil for the node.
type ruleKey struct {
	code string
	card *card
}

// An evidenceSet gathers the evidence of several settings into one observation for each rule and card.
type evidenceSet struct {
	order    []ruleKey
	keys     map[ruleKey]string
	evidence map[ruleKey][]string
}

// add records that a rule has been checked. With no evidence, its fault does not hold.
func (s *evidenceSet) add(rule ruleKey, key, evidence string) {
	if _, known := s.keys[rule]; !known {
		s.order = append(s.order, rule)
		s.keys[rule] = key
	}
	if evidence != "" {
		s.evidence[rule] = append(s.evidence[rule], evidence)
	}
}

// isReported is true of a finding that stands, and of a state that an operator has accepted.
func (e *evaluator) isReported(o observation) bool {
	return e.stands(o.code, o.card) || e.state.Conditions[o.key()].Evidence != ""
}

// checkSettings warns of a card that is set unlike the others of its model. What they all share is a choice, and is only noted.
func (e *evaluator) checkSettings() {
	found := &evidenceSet{keys: map[ruleKey]string{}, evidence: map[ruleKey][]string{}}
	models := e.models()
	for _, group := range models {
		for i := range settings {
			settings[i].compare(group, found)
		}
		noteVBIOS(group, found)
		notePersistence(group, found)
	}
	if models != nil {
		found.add(ruleKey{code: codeMixedModels}, "", describeMix(slices.Concat(models...), nameOf))
	}

	// A job that sees some of the cards cannot say that they are all alike, nor can anyone while a card does not answer.
	seesAll := (!e.Confined || !e.IsOneShot) && !slices.ContainsFunc(e.cards, func(c card) bool { return !e.isFresh(c) })
	for _, rule := range found.order {
		evidence := strings.Join(found.evidence[rule], ". ")
		o := observation{code: rule.code, holds: evidence != "", time: e.Time, evidence: evidence}
		if rule.card != nil {
			o = rule.card.reading(found.keys[rule], rule.code, o.holds, evidence)
		} else {
			o.time = models[0][0].sample.Time
		}
		o.isConfirmed = e.IsOneShot
		if o.holds || seesAll || !e.isReported(o) {
			e.observe(o)
		}
	}
}

// A value is one card's setting.
type value struct {
	card              *card
	actual, byDefault float64
}

func (s *setting) isSame(a, b float64) bool {
	return math.Abs(a-b) <= s.tolerance*max(a, b)
}

func (s *setting) isDefault(v value) bool {
	return v.byDefault > 0 && s.isSame(v.actual, v.byDefault)
}

func (s *setting) compare(group []*card, found *evidenceSet) {
	var values []value
	for _, c := range group {
		if actual, byDefault := s.read(c); actual.Valid {
			values = append(values, value{c, actual.Value, byDefault})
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
			evidence = fmt.Sprintf("%s is %s, and %s on %s", s.name, s.text(v.actual), s.text(usual.actual), whose)
		} else if v.actual < v.byDefault && !s.isDefault(v) {
			lowered[v.card] = fmt.Sprintf("%s is %s, and %s by default", s.name, s.text(v.actual), s.text(v.byDefault))
		}
		found.add(ruleKey{s.differs, v.card}, s.key, evidence)
	}
	if s.shared != "" && values[0].byDefault > 0 {
		evidence, _ := describeByValue(group, func(c *card) string { return lowered[c] })
		found.add(ruleKey{code: s.shared}, "", evidence)
	}
}

// usual returns the value that most have. Failing that, it returns one that is at its default, and failing that an empty whose.
func (s *setting) usual(values []value) (_ value, whose string) {
	// Each stands for the first that is the same as it.
	firsts := make([]int, len(values))
	for i, v := range values {
		firsts[i] = slices.IndexFunc(values, func(first value) bool { return s.isSame(first.actual, v.actual) })
	}
	if i, ok := suite.Majority(firsts); ok {
		return values[i], "most cards of its model"
	}
	if i := slices.IndexFunc(values, s.isDefault); i >= 0 {
		return values[i], fmt.Sprintf("gpu %d, which has the default", values[i].card.Index)
	}
	return value{}, ""
}

func (s *setting) isUnlike(v, usual value) bool {
	return !s.isSame(v.actual, usual.actual) && !s.isVendorVariant(v, usual)
}

// PowerLimitDiffers is the rule of power_limit_differs, for cards on different nodes. It takes the usual limit for a default.
func PowerLimitDiffers(watts, byDefault, usual float64) bool {
	s := setting{tolerance: powerTolerance}
	return s.isUnlike(value{actual: watts, byDefault: byDefault}, value{actual: usual, byDefault: usual})
}

// isVendorVariant is true of the small difference between two makers' boards of one model, each at its default.
func (s *setting) isVendorVariant(a, b value) bool {
	return s.isDefault(a) && s.isDefault(b) && min(a.actual, b.actual) >= suite.SiblingFraction*max(a.actual, b.actual)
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
