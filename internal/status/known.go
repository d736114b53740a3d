package status

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker/pause"
)

// AnswerLimit is how long the daemon is waited for. It answers from memory, so one that takes this long is stopped or stuck.
const AnswerLimit = 3 * time.Second

// Known is what the daemon, a look, or each of them, says of the cards.
type Known []api.Health

// Ask asks the daemon. Unless one is reading the GPUs, it also judges the kernel log and
// what the caller sees, who is reading the cards anyway.
func Ask(ctx context.Context, settings *config.Settings, see func() sensor.View) (known Known) {
	asking, cancel := context.WithTimeout(ctx, AnswerLimit)
	defer cancel()
	daemon := client.New(pause.Socket(ctx))
	defer daemon.Close()
	h, err := FromDaemon(asking, daemon)
	if err == nil {
		if known = append(known, h); slices.ContainsFunc(h.GPUs, func(g api.GPUHealth) bool { return g.Verdict != api.Unknown }) {
			return known
		}
	} else if Unheard(err) != nil {
		known = append(known, api.Health{Outcome: errcode.Outcome(errUnheard)})
	}
	return append(known, look(ctx, settings, false, see))
}

var errUnheard = &api.Problem{Code: api.ReasonTimeout, Message: "the daemon did not answer, and may hold findings that one look cannot see. Ask again, or restart it."}

// Unheard takes what [FromDaemon] met. It returns why a look's pass cannot be trusted, if a daemon is there and did not answer.
func Unheard(err error) *api.Problem {
	if err == nil || errcode.Of(err) == api.ReasonNoDaemon {
		return nil
	}
	return errUnheard
}

// FromDaemon gives a daemon that has just started, as by this very call under systemd, a moment to read the GPUs.
func FromDaemon(ctx context.Context, daemon *client.Client) (api.Health, error) {
	const patience = 1500 * time.Millisecond
	h, err := daemon.Health(ctx)
	if err != nil || len(h.GPUs) > 0 {
		return h, err
	}
	for started := time.Now(); time.Since(started) < patience; time.Sleep(10 * time.Millisecond) {
		if d, err := daemon.Daemon(ctx); err != nil || d.State != api.DaemonStarting {
			break
		}
	}
	return daemon.Health(ctx)
}

// against returns a card's findings, and whether anyone has read the card.
func (k Known) against(id api.Identity) (findings []api.Finding, wasRead bool) {
	for _, h := range k {
		all := slices.Clone(h.Findings) // those of a card that the daemon does not list just now
		for _, g := range h.GPUs {
			all = append(all, g.Findings...)
			wasRead = wasRead || g.Verdict != api.Unknown && identity.IsOn(api.Card{UUID: g.UUID}, id)
		}
		for _, f := range all {
			if identity.IsOn(f.Card, id) && !slices.ContainsFunc(findings, func(x api.Finding) bool { return x.Code == f.Code }) {
				findings = append(findings, f)
			}
		}
	}
	return findings, wasRead
}

// Objection says why a card must not be given to a job, or is nil.
func (k Known) Objection(id api.Identity) *api.Problem {
	findings, _ := k.against(id)
	if o := health.OutcomeOf(findings...); o.Verdict == api.Unhealthy {
		return &api.Problem{Code: o.Reason, Message: "it is unhealthy: " + o.Detail + " See 'gpud status'."}
	}
	return nil
}

// CountIn adds each card's findings to a report, and lowers the verdicts to what they call for.
func (k Known) CountIn(report *api.Report) {
	for i := range report.GPUs {
		g := &report.GPUs[i]
		findings, wasRead := k.against(g.Identity)
		if !wasRead && len(g.Checks) > 0 {
			g.NotCovered = append(g.NotCovered, "standing findings, which could not be read")
		}
		if len(g.Checks) > 0 && slices.ContainsFunc(k, func(h api.Health) bool { return h.Detail == errUnheard.Message }) {
			g.NotCovered = append(g.NotCovered, "the daemon's findings, since it did not answer")
		}
		alone := *report
		alone.GPUs = report.GPUs[i : i+1]
		after := health.AfterReport(slices.Clone(findings), alone)
		for j, f := range findings {
			// This very test may have cleared it, or been stopped by it and said so.
			if after[j].Cleared == nil && (len(g.Checks) > 0 || f.Code != string(g.Reason)) {
				g.Findings = append(g.Findings, f)
			}
		}
		o := health.OutcomeOf(g.Findings...)
		g.Outcome = suite.Worst(g.Outcome, o)
		o.Detail = format.Label(g.Identity) + ": " + o.Detail
		report.Outcome = suite.Worst(report.Outcome, o)
	}
}
