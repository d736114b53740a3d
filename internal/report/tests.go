package report

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
)

// Tests runs the two tests, on the GPUs with these names or else on all. An error is wrong usage.
type Tests struct {
	Selftest func(ctx context.Context, gpus []string) (api.Report, error)
	Burn     func(ctx context.Context, gpus []string) (api.Report, error)
	// BurnLength is only recorded.
	BurnLength time.Duration
}

// test runs the self-test and the burn, and then looks for findings that they caused.
// Whatever has hung is left out of the later stages, each of which would wait for it again.
func (g *gatherer) test(ctx context.Context, driver *api.Problem) error {
	g.BurnSeconds = g.Options.Tests.BurnLength.Seconds()
	before := *g.Status
	isStuck := driver != nil && isHang(driver.Code)
	if isStuck || before.Reason == api.ReasonDriverHung || ctx.Err() != nil {
		g.skip(ctx, "the self-test and the burn", "the driver does not answer")
		if isStuck {
			g.Unfinished = driver
		}
		return nil
	}
	selftest, err := g.Options.Tests.Selftest(ctx, g.GPUs)
	if err != nil {
		return err
	}
	g.Selftest = &selftest

	var fit []string
	isNVMLStuck := len(selftest.GPUs) == 0 && isHang(selftest.Reason)
	for _, tested := range selftest.GPUs {
		switch {
		case isHang(tested.Reason):
			isNVMLStuck = isNVMLStuck || slices.ContainsFunc(g.cards, func(c api.GPU) bool {
				return identity.SameDevice(c.Identity, tested.Identity) && c.Problem != nil && isHang(c.Problem.Code)
			})
		case len(tested.Checks) > 0:
			fit = append(fit, string(tested.UUID))
		}
	}
	switch {
	case ctx.Err() != nil, len(fit) == 0:
		g.skip(ctx, "the burn", "no GPU got through the self-test")
	case isNVMLStuck:
		g.skip(ctx, "the burn", "a GPU does not answer the driver. Fix that first")
	default:
		// A name that was good a moment ago is wrong only if its card has gone since.
		if burn, err := g.Options.Tests.Burn(ctx, fit); err != nil {
			g.skip(ctx, "the burn", "the GPUs changed after the self-test")
		} else {
			g.Burn = &burn
		}
	}
	if ctx.Err() != nil {
		g.Unfinished = new(errInterrupted)
	}

	g.addNewFindings(before, g.statusAfter(ctx, !isNVMLStuck && ctx.Err() == nil))
	g.addAcceptance()
	return nil
}

var errInterrupted = api.Problem{Code: api.ReasonInterrupted, Message: "the tests were interrupted. Run them again, to their end."}

// skip records a stage that did not run.
func (g *gatherer) skip(ctx context.Context, what, why string) {
	problem := api.Problem{Code: api.ReasonNothingTested, Message: what + " did not run: " + why + "."}
	if ctx.Err() != nil {
		why = "the run was interrupted"
		problem = errInterrupted
	}
	g.NotCovered = append(g.NotCovered, what+": "+why)
	g.Unfinished = &problem
}

func isHang(reason api.Reason) bool {
	return errcode.IsHang(reason) || reason == api.ReasonTimeout
}

// statusAfter returns the node's health after the tests.
func (g *gatherer) statusAfter(ctx context.Context, mayReadNVML bool) api.Health {
	ctx, cancel := awake.WithTimeout(context.WithoutCancel(ctx), g.ReadLimit)
	defer cancel()
	if g.origin == status.FromDaemon && mayReadNVML {
		g.awaitSamples(ctx)
	}
	query := g.Source.Begin(ctx)
	switch {
	case !query.NeedsReadings():
		return g.replaceStatus(query.With(ctx, sensor.Readings{}).Health)
	case !mayReadNVML:
		g.NotCovered = append(g.NotCovered, "the driver's readings after the tests")
		return query.With(ctx, g.namesOnly()).Health
	}
	after := query.With(ctx, status.Sample(ctx)).Health
	chosen := after
	if err := health.Narrow(&chosen, g.GPUs); err == nil && chosen.Verdict == api.Unknown && g.Unfinished == nil {
		g.Unfinished = &api.Problem{Code: chosen.Reason, Message: "after the tests, " + chosen.Detail}
	}
	if !health.HasFreshGPU(after) {
		return after // the first status knows more
	}
	return g.replaceStatus(after)
}

// replaceStatus keeps the later status, since the tests may have cleared a finding.
func (g *gatherer) replaceStatus(after api.Health) api.Health {
	status.Expect(&after, g.ExpectGPUs)
	g.Status = &after
	return after
}

// addNewFindings keeps those that were not there before the tests, or have come again.
func (g *gatherer) addNewFindings(before, after api.Health) {
	known := health.AllFindings(before)
	findings := health.AllFindings(after)
	for _, r := range g.Data.Tests() {
		for _, tested := range r.GPUs {
			findings = append(findings, tested.Findings...) // with no daemon, only the run has NVML's Xids
		}
	}
	for _, f := range findings {
		if !slices.ContainsFunc(known, func(k api.Finding) bool { return identity.SameFinding(k, f) && k.Count >= f.Count }) {
			g.NewFindings = append(g.NewFindings, f)
			known = append(known, f)
		}
	}
}

// awaitSamples gives the daemon a moment to sample the cards as the tests have left them.
func (g *gatherer) awaitSamples(ctx context.Context) {
	ctx, cancel := awake.WithTimeout(ctx, status.AnswerLimit)
	defer cancel()
	for ended := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		samples, err := g.Client.Samples(ctx)
		if err != nil || !slices.ContainsFunc(samples.GPUs, func(s api.Sample) bool { return s.Problem == nil && s.Time.Before(ended) }) {
			return
		}
	}
}

// namesOnly names the cards, so that the kernel log's lines find them, and calls no driver.
func (g *gatherer) namesOnly() sensor.Readings {
	readings := sensor.Readings{List: api.List{GPUs: g.cards}, Problem: &api.Problem{Code: api.ReasonInterrupted, Message: "the GPUs were not read again."}}
	for _, c := range g.cards {
		readings.Samples = append(readings.Samples, nvml.Unsampled(c.Identity, nil))
	}
	return readings
}

// addAcceptance adds the findings that only an acceptance test raises.
func (g *gatherer) addAcceptance() {
	var gpus []api.GPU
	var samples []api.Sample
	for _, c := range g.cards {
		if s := g.ReadingsOf(c.UUID); s != nil {
			gpus = append(gpus, c)
			samples = append(samples, *s)
		}
	}
	findings := health.Acceptance(gpus, samples, g.Burn, time.Now())
	g.Source.Settings.Overrides().ApplyToFindings(findings)
	health.AddFindings(g.Status, findings)
}
