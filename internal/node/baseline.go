package node

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/sensor"
)

// Baseline is what a run is held to. The zero value is none.
type Baseline struct {
	known *compare.Baseline
	// isNamed is set if it was given for this run, and not for the whole node.
	isNamed bool
	// onUnusable, if set, lets a run go on without a baseline that cannot be used.
	onUnusable func(error)
	unusable   error
}

// NamedBaseline reads the file that --baseline names.
func NamedBaseline(path string) (Baseline, error) {
	known, err := compare.ReadBaseline(path)
	return Baseline{known: known, isNamed: true}, err
}

// ConfiguredBaseline reads the file of the setting. As with the settings, a user who may not read it goes without.
func ConfiguredBaseline(settings *config.Settings) (Baseline, error) {
	b := ConfiguredBaselineIfUsable(settings, nil)
	if b.unusable != nil && !errors.Is(b.unusable, fs.ErrPermission) {
		return Baseline{}, errcode.Usagef("%v It is that of the setting 'baseline', which '--baseline off' leaves out.", b.unusable)
	}
	return b, nil
}

// ConfiguredBaselineIfUsable is [ConfiguredBaseline] for a run that must go ahead, and that tells onUnusable why it has no baseline.
func ConfiguredBaselineIfUsable(settings *config.Settings, onUnusable func(error)) Baseline {
	b := Baseline{onUnusable: onUnusable}
	path := settings.Baseline.Path
	if path == "" {
		return b
	}
	// A pipe would hold up every test.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		b.unusable = errcode.Usagef("cannot use the baseline %q: it is not a plain file. Give one node's saved report.", path)
		return b
	}
	b.known, b.unusable = compare.ReadBaseline(path)
	return b
}

// checkBaseline refuses one of another model before any GPU is used. The setting has to fit only some card of the node.
func (r *run) checkBaseline(targets []sensor.Card) error {
	b := &r.Baseline
	if b.known == nil {
		return nil
	}
	cards := r.Cards
	if b.isNamed {
		cards = targets
	}
	err := b.known.CheckModel(identitiesOf(cards))
	if err != nil && b.onUnusable != nil {
		b.known = nil
		b.unusable = err
		return nil
	}
	return err
}

func (r *run) judgeByBaseline() {
	switch b := r.Baseline; {
	case b.unusable != nil:
		r.report.Notes = append(slices.Clip(r.report.Notes), "no baseline was applied: "+b.unusable.Error())
		if b.onUnusable != nil {
			b.onUnusable(b.unusable)
		}
	case b.known != nil && r.readProblem == nil:
		b.known.Judge(&r.report, r.describeNode())
	}
}

func (r *run) describeNode() compare.Node {
	isConfined := host.Confined()
	// The daemon names the cards that are due, and answers for them all.
	n := compare.Node{Cards: identitiesOf(r.Cards), HidesCards: isConfined || r.wereChosen() && !r.Scheduled}
	if r.Baseline.known.HasPorts() {
		ports, isRead := r.query.NetworkPorts()
		n.Ports = ports
		n.HidesPorts = isConfined || !isRead
	}
	return n
}
