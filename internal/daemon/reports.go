package daemon

import (
	"encoding/json"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/workload/checks"
)

const reportsPath = "/v1/reports"

// onReport hears of each self-test, whoever ran it. It reports whether any of it was recorded.
func (d *daemon) onReport(report api.Report, by string) bool {
	d.log.Info("self-test ended", zap.String("verdict", string(report.Verdict)), zap.String("reason", string(report.Reason)),
		zap.String("test_level", string(report.Level)), zap.Uint64("seed", report.Seed), zap.Bool("injected", report.Injected), zap.String("by", by))
	if errcode.IsNodeWide(report.Reason) {
		wake(d.driverChecks)
	}
	if report.GPUs = d.relevantParts(report); len(report.GPUs) == 0 {
		return false
	}
	d.tracker.addReport(report, by)
	return true
}

// relevantParts returns the parts of a report that say something of this node's cards, each under its card's identity.
func (d *daemon) relevantParts(report api.Report) (parts []api.GPUReport) {
	if report.Injected {
		return nil
	}
	// A daemon that has yet to see a card cannot tell whose the report is, and must not lose a failure.
	known := d.tracker.latest().GPUs
	for _, g := range report.GPUs {
		g.UUID, g.ParentUUID, g.Burn, g.Findings = identity.CardOf(g.Identity).UUID, "", nil, nil
		isOurs := len(known) == 0 || slices.ContainsFunc(known, func(k api.GPUHealth) bool { return k.UUID == g.UUID })
		if g.UUID != "" && isOurs && !wasDeferred(g.Reason) {
			parts = append(parts, g)
		}
	}
	return parts
}

func (d *daemon) postReport(w http.ResponseWriter, r *http.Request) error {
	report, err := readReport(w, r)
	if err == nil {
		writeJSON(w, http.StatusOK, encode(api.Receipt{Recorded: d.onReport(report, peerOf(r).name())}))
	}
	return err
}

// readReport allows keys that it does not know, since the command may be of a later release than the daemon.
func readReport(w http.ResponseWriter, r *http.Request) (report api.Report, err error) {
	var data json.RawMessage
	if err := readRequest(w, r, &data); err != nil {
		return report, err
	}
	if json.Unmarshal(data, &report) != nil || report.Schema != 1 || report.Verdict == "" || report.Time.IsZero() {
		return report, errcode.Usagef("the body is no report. Send what 'gpud selftest --json' prints.")
	}
	return report, nil
}

// retestFailures believes nothing in the report of a user who may only read, but has the daemon
// repeat what failed. It returns what to add to the refusal.
func (d *daemon) retestFailures(w http.ResponseWriter, r *http.Request) string {
	report, err := readReport(w, r)
	if err != nil || d.settings.Load().SelftestInterval.Duration == 0 {
		return ""
	}
	var next string
	for _, g := range d.relevantParts(report) {
		if g.Verdict != api.Unhealthy || !slices.ContainsFunc(d.cache.Load().GPUs, func(k api.GPU) bool { return k.UUID == g.UUID }) {
			continue
		}
		if plan, err := replayOf(report, g); err == nil {
			d.schedule.requestRetest(g.UUID, plan)
			next = " The daemon will test each GPU that failed, once it is free."
		}
	}
	return next
}

// replayOf plans the checks that failed, or the standard level for a report that names none that can be run.
func replayOf(report api.Report, g api.GPUReport) (checks.Plan, error) {
	var failed []string
	for _, check := range g.Checks {
		if check.Status == api.Fail {
			failed = append(failed, check.Name)
		}
	}
	if plan, err := checks.NewPlan(report.Level, failed, api.Some(report.Seed), ""); err == nil {
		return plan, nil
	}
	return checks.NewPlan(api.Standard, nil, api.Optional[uint64]{}, "")
}
