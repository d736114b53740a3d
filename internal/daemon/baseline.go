package daemon

import (
	"go.uber.org/zap"

	"github.com/gpud/gpud/internal/node"
)

// baseline is read for each test, so that a new file needs no reload. One that cannot be used stops no test.
func (d *daemon) baseline() node.Baseline {
	d.schedule.unusedBaseline.Store(nil)
	return node.ConfiguredBaselineIfUsable(d.settings.Load(), func(err error) {
		d.log.Warn("testing without the baseline", zap.Error(err))
		d.schedule.unusedBaseline.Store(new("shortfalls against the baseline: " + err.Error()))
	})
}

// unwatchedBaseline says why the last test went without the baseline, if it did.
func (d *daemon) unwatchedBaseline() []string {
	if why := d.schedule.unusedBaseline.Load(); why != nil && d.settings.Load().Baseline.Path != "" {
		return []string{*why}
	}
	return nil
}
