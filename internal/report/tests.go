package report

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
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

// test runs the self-test and the burn, and then looks for what they brought about.
// Whatever has hung is spared the later stages, each of which would wait for it again.
func (g *gatherer) test(ctx context.Context, driver *api.Problem) error {
	g.BurnSeconds = g.Options.Tests.BurnLength.Seconds()
	before := *g.Status
	if isStuck := driver != nil && isHang(driver.Code); isStuck || before.Reason == api.ReasonDriverHung || ctx.Err() != nil {
		if g.skip(ctx, "the self-test and the burn", "the driver does not answer"); isStuck {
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
		g.skip(ctx, "the burn", "a GPU does not answer the driver. Put that right first")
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

	status.Known{before}.CountIn(g.Selftest)
	for _, f := range allFindings(g.lookAgain(ctx, !isNVMLStuck && ctx.Err() == nil)) {
		if !slices.ContainsFunc(allFindings(before), func(old api.Finding) bool { return isRepeat(old, f) && old.Count >= f.Count }) {
			g.NewFindings = append(g.NewFindings, f)
		}
	}
	return nil
}

var errInterrupted = api.Problem{Code: api.ReasonInterrupted, Message: "the tests were interrupted. Run them again, to their end."}

// skip records a stage that did not run.
func (g *gatherer) skip(ctx context.Context, what, why string) {
	problem := api.Problem{Code: api.ReasonNothingTested, Message: what + " did not run: " + why + "."}
	if ctx.Err() != nil {
		why, problem = "the run was interrupted", errInterrupted
	}
	g.NotCovered, g.Unfinished = append(g.NotCovered, what+": "+why), &problem
}

func isHang(reason api.Reason) bool {
	return errcode.IsHang(reason) || reason == api.ReasonTimeout
}

// lookAgain returns the node's health after the tests. It never starts CUDA.
func (g *gatherer) lookAgain(ctx context.Context, mayReadNVML bool) api.Health {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.LookLimit)
	defer cancel()
	if h, ok := g.askAgain(ctx, mayReadNVML); ok {
		status.Expect(&h, g.ExpectGPUs)
		g.Status = &h // the tests may have cleared a finding, too
		return h
	}
	if !mayReadNVML {
		g.NotCovered = append(g.NotCovered, "the driver's readings after the tests")
		known := status.Ask(ctx, g.Settings, g.unreadView)
		return known[len(known)-1]
	}
	known := status.Ask(ctx, g.Settings, status.OwnSample(ctx))
	after := known[len(known)-1]
	if chosen, err := status.Narrow(after, g.GPUs); err == nil && chosen.Verdict == api.Unknown && g.Unfinished == nil {
		g.Unfinished = &api.Problem{Code: chosen.Reason, Message: "after the tests, " + chosen.Detail}
	}
	return after
}

// askAgain may first give the daemon a moment to sample the cards as the tests have left them.
func (g *gatherer) askAgain(ctx context.Context, mayWait bool) (api.Health, bool) {
	const patience = 3 * time.Second
	if g.daemon == nil {
		return api.Health{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, patience+status.AnswerLimit)
	defer cancel()
	for ended := time.Now(); mayWait && time.Since(ended) < patience; time.Sleep(50 * time.Millisecond) {
		samples, err := g.daemon.Samples(ctx)
		if err != nil || !slices.ContainsFunc(samples.GPUs, func(s api.Sample) bool { return s.Problem == nil && s.Time.Before(ended) }) {
			break
		}
	}
	h, err := g.daemon.Health(ctx)
	return h, err == nil
}

// unreadView names the cards, so that the kernel log's lines find them, and calls no driver.
func (g *gatherer) unreadView() sensor.View {
	view := sensor.View{List: api.List{GPUs: g.cards}, Problem: &api.Problem{Code: api.ReasonInterrupted, Message: "the GPUs were not read again."}}
	for _, c := range g.cards {
		view.Samples = append(view.Samples, nvml.Unsampled(c.Identity, nil))
	}
	return view
}

func allFindings(h api.Health) []api.Finding {
	all := slices.Clone(h.Findings)
	for _, g := range h.GPUs {
		all = append(all, g.Findings...)
	}
	// One with no card's name on it could not be told from the node's.
	return slices.DeleteFunc(all, func(f api.Finding) bool {
		return f.UUID == "" && !f.PCIPrefix.Valid && !slices.ContainsFunc(h.Findings, func(x api.Finding) bool { return x.Code == f.Code })
	})
}
