package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/status/history"
	"github.com/gpud/gpud/internal/workload/checks"
)

const reportsPath = "/v1/reports"

// source is where the daemon's own runs get their status, and record their results. user is empty for a scheduled one.
func (d *daemon) source(user string) status.Source {
	return status.Source{Daemon: inProcess{d, user}, Settings: d.settings.Load()}
}

// inProcess is the daemon as a [status.Daemon].
type inProcess struct {
	daemon *daemon
	user   string
}

func (p inProcess) Health(context.Context) (api.Health, error) {
	return p.daemon.tracker.latest(), nil
}

func (p inProcess) Record(ctx context.Context, report api.Report) (api.Receipt, error) {
	return p.daemon.record(ctx, report, p.user), nil
}

// record takes the report of each run, whoever made it.
func (d *daemon) record(ctx context.Context, report api.Report, user string) api.Receipt {
	d.log.Info("self-test ended", zap.String("verdict", string(report.Verdict)), zap.String("reason", string(report.Reason)),
		zap.String("kind", string(report.Kind)), zap.String("test_level", string(report.Level)), zap.Uint64("seed", report.Seed),
		zap.Bool("injected", report.Injected), zap.String("by", cmp.Or(user, history.ByTheDaemon)))
	report.GPUs = d.relevantParts(report)
	report.Findings = nil
	if len(report.GPUs) > 0 {
		d.tracker.addReport(report, user)
	}
	isConfirmed := d.confirmDriver(ctx, report)
	if errcode.IsNodeWide(report.Node.Reason) && !isDriverFault(report.Node.Reason) {
		wake(d.driverChecks)
	}
	return api.Receipt{Recorded: len(report.GPUs) > 0 || isConfirmed}
}

// relevantParts returns the parts of a report that say something of this node's cards, each under its card's identity.
func (d *daemon) relevantParts(report api.Report) (parts []api.GPUReport) {
	if report.Injected {
		return nil
	}
	// A daemon that has yet to see a card cannot tell whose the report is, and must not lose a failure.
	known := d.tracker.latest().GPUs
	for _, g := range report.GPUs {
		g.UUID = identity.CardOf(g.Identity).UUID
		g.ParentUUID = ""
		g.Burn = nil
		g.Findings = nil
		isOurs := len(known) == 0 || slices.ContainsFunc(known, func(k api.GPUHealth) bool { return k.UUID == g.UUID })
		if g.UUID != "" && isOurs && !errcode.IsDeferred(g.Reason) {
			parts = append(parts, g)
		}
	}
	return parts
}

func (d *daemon) postReport(w http.ResponseWriter, r *http.Request) error {
	report, err := readReport(w, r)
	// A caller that gave up has recorded its fault by itself. A pass it has not.
	if err != nil || report.Verdict != api.Healthy && hasDisconnected(r) {
		return err
	}
	writeJSON(w, http.StatusOK, encode(d.record(r.Context(), report, peerOf(r).name())))
	return nil
}

// readReport allows keys that it does not know, since the command may be of a later release than the daemon.
func readReport(w http.ResponseWriter, r *http.Request) (report api.Report, err error) {
	var data json.RawMessage
	if err := readRequest(w, r, &data); err != nil {
		return report, err
	}
	if json.Unmarshal(data, &report) != nil || report.Schema != 1 || report.Verdict == "" || report.Time.IsZero() {
		return report, errcode.Usagef("the body is not a report. Send what 'gpud selftest --json' prints.")
	}
	health.RestoreRun(&report)
	return report, nil
}

// retestFailures believes nothing in the report of a user who may only read, but has the daemon
// repeat what failed. It returns what to add to the refusal.
func (d *daemon) retestFailures(w http.ResponseWriter, r *http.Request) string {
	report, err := readReport(w, r)
	if err != nil {
		return ""
	}
	d.confirmDriver(r.Context(), report)
	if d.settings.Load().SelftestInterval.Duration == 0 {
		return ""
	}
	cards := d.cache.Load().GPUs
	var promise, exception string
	for _, g := range d.relevantParts(report) {
		i := slices.IndexFunc(cards, func(k api.GPU) bool { return k.UUID == g.UUID })
		if g.Verdict != api.Unhealthy || i < 0 {
			continue
		}
		if cards[i].ComputeMode.Value == api.ComputeExclusiveProcess {
			exception = " The daemon will not test a GPU in exclusive mode, where a job could then not start. Have root run 'gpud selftest' on it."
		} else if plan, err := replayOf(report, g); err == nil {
			d.schedule.requestRetest(g.UUID, plan)
			promise = " The daemon will test each GPU that failed, once it is free."
		}
	}
	return promise + exception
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
