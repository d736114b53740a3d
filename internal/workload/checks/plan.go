package checks

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/version"
)

// seedLimit keeps seeds exact in any JSON reader.
const seedLimit = 1 << 53

// Seed returns the given seed, or else a fresh one.
func Seed(given api.Optional[uint64]) (uint64, error) {
	if !given.Valid {
		return rand.Uint64N(seedLimit), nil
	}
	if given.Value >= seedLimit {
		return 0, errcode.Usagef("seed %d is too large. Give one below 2^53.", given.Value)
	}
	return given.Value, nil
}

// Plan is a run's options, checked and with the defaults filled in.
type Plan struct {
	Level api.Level
	// Only is empty, or the checks to run.
	Only []string
	Seed uint64
	// InjectInto is empty, or the check in which to flip a bit.
	InjectInto string
	InjectSM   api.Optional[int]
}

// NewPlan checks a run's options. With no level, it takes the standard one, or
// the deep one if a chosen check needs that.
func NewPlan(level api.Level, only []string, seed api.Optional[uint64], inject string) (Plan, error) {
	p := Plan{Level: cmp.Or(level, api.Standard), Only: only}
	if !slices.Contains(levels, p.Level) {
		return p, errcode.Usagef("there is no level %q. Choose quick, standard or deep.", level)
	}
	for _, name := range only {
		c, err := find(name)
		switch {
		case err != nil:
			return p, err
		case Reaches(p.Level, c.Level):
		case level == "":
			p.Level = c.Level
		default:
			return p, errcode.Usagef("this run is at the %s level, which has no %s check. Use --level %s.", level, name, c.Level)
		}
	}
	var err error
	if p.Seed, err = Seed(seed); err == nil && inject != "" {
		err = p.parseInjection(inject)
	}
	return p, err
}

func (p *Plan) parseInjection(text string) error {
	name, where, placed := strings.Cut(text, ":")
	c, err := find(name)
	if err != nil {
		return err
	}
	if !p.includes(c) {
		return errcode.Usagef("this run has no %s check to inject into. Add it to --only, and use --level %s or above.", name, c.Level)
	}
	p.InjectInto = name
	if !placed {
		return nil
	}
	number, ok := strings.CutPrefix(where, "sm=")
	sm, err := strconv.ParseUint(number, 10, 16)
	switch {
	case !ok || err != nil:
		return errcode.Usagef("cannot read the injection %q. Write it as CHECK or CHECK:sm=N, as in sm:sm=3.", text)
	case !c.OnSMs:
		return errcode.Usagef("the %s check does not name SMs. Use --inject %s alone.", name, name)
	}
	p.InjectSM = api.Some(int(sm))
	return nil
}

// Injection writes the injection as NewPlan reads it.
func (p Plan) Injection() string {
	if p.InjectSM.Valid {
		return fmt.Sprintf("%s:sm=%d", p.InjectInto, p.InjectSM.Value)
	}
	return p.InjectInto
}

// AtQuickLevel cuts the plan down to the quick level. It reports false if that leaves
// no check, or drops the one to inject into.
func (p Plan) AtQuickLevel() (Plan, bool) {
	chosen := len(p.Only) > 0
	p.Level = api.Quick
	p.Only = slices.DeleteFunc(slices.Clone(p.Only), func(name string) bool { return !p.Has(name) })
	return p, (!chosen || len(p.Only) > 0) && (p.InjectInto == "" || p.Has(p.InjectInto))
}

// includes reports whether the run holds a check.
func (p Plan) includes(c Check) bool {
	return Reaches(p.Level, c.Level) && (len(p.Only) == 0 || slices.Contains(p.Only, c.Name))
}

// Has reports whether the run holds the named check.
func (p Plan) Has(name string) bool {
	c, err := find(name)
	return err == nil && p.includes(c)
}

// AmongGPUs lists the run's checks that need several GPUs.
func (p Plan) AmongGPUs() (names []string) {
	for _, c := range All {
		if c.NeedsSeveralGPUs() && p.includes(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

const (
	videoUnits      = "texture and video units"
	rayTracingUnits = "texture, ray-tracing and video units"
)

// omissions says what a run leaves untested by design, on any one GPU.
func (p Plan) omissions() []string {
	var left []string
	for _, c := range All {
		if !p.includes(c) && !c.NeedsSeveralGPUs() {
			left = append(left, c.covers)
		}
	}
	if p.Level == api.Quick {
		left = append(left, "speeds")
	}
	return append(left, "faults that need heat or time (see gpud burn)")
}

// fixedFunctionUnits names those that a card has. No check runs them.
func fixedFunctionUnits(arch int) string {
	if arch == 75 || arch > 80 && arch < 90 || arch >= 110 {
		return rayTracingUnits
	}
	return videoUnits
}

// OmissionsOf returns all that the level and the checks in a GPU's report leave out by design.
func OmissionsOf(g api.GPUReport) []string {
	p := Plan{Level: g.Level}
	for _, c := range g.Checks {
		p.Only = append(p.Only, c.Name)
	}
	left := append(p.omissions(), videoUnits, rayTracingUnits)
	if !p.Has(Peer) {
		left = append(left, PeerLinks)
	}
	return left
}

// NewReport starts the report of a run.
func (p Plan) NewReport() api.Report {
	host, _ := os.Hostname()
	return api.Report{
		Schema: 1, Version: version.String(), Host: host, Time: time.Now(), Kind: api.RunSelftest,
		Level: p.Level, Seed: p.Seed, Injected: p.InjectInto != "", GPUs: []api.GPUReport{},
	}
}
