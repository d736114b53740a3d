package report

import (
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
)

// ApplyBaseline judges a saved report's tests by a baseline. An error is wrong usage.
func (d *Data) ApplyBaseline(b *compare.Baseline) error {
	if len(d.Tests()) == 0 {
		return errcode.Usagef("the saved report holds no test to compare with the baseline. Give one of 'gpud selftest --json' or 'gpud report --test'.")
	}
	var ids []api.Identity
	cards, _ := d.Cards()
	for _, c := range cards {
		ids = append(ids, c.Identity)
	}
	if err := b.CheckModel(ids); err != nil {
		return err
	}
	for _, r := range d.Tests() {
		if r.Baseline != nil {
			return errcode.Usagef("the saved report was held to a baseline when it was made. To hold it to another, use 'gpud compare --baseline'.")
		}
		b.Judge(r, compare.Node{Cards: ids, Ports: r.NetworkPorts, HidesCards: d.Narrowed, HidesPorts: len(r.NetworkPorts) == 0})
		health.JudgeRun(r, r.Time.Add(time.Duration(r.DurationSeconds*float64(time.Second))))
	}
	d.judge()
	return nil
}
