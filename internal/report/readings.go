package report

import (
	"context"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/status"
)

// keepReadings records the samples behind a status, without the processes, which are their users' business.
func (g *gatherer) keepReadings(ctx context.Context, st status.Status) {
	samples := st.Samples
	if st.Origin == status.FromDaemon {
		ctx, cancel := awake.WithTimeout(context.WithoutCancel(ctx), status.AnswerLimit)
		defer cancel()
		latest, err := g.Client.Samples(ctx)
		if err != nil && st.Verdict != api.Unknown { // otherwise the status says why
			g.NotCovered = append(g.NotCovered, "the GPUs' settings and wear: "+err.Error())
		}
		samples = latest.GPUs
	}
	for _, s := range samples {
		if s.ParentUUID == "" && s.Problem == nil {
			s.Processes = api.Optional[[]api.Process]{}
			g.Readings = append(g.Readings, s)
		}
	}
}

// ReadingsOf returns a card's sample, or nil.
func (d *Data) ReadingsOf(uuid api.UUID) *api.Sample {
	if i := slices.IndexFunc(d.Readings, func(s api.Sample) bool { return s.UUID == uuid }); i >= 0 && uuid != "" {
		return &d.Readings[i]
	}
	return nil
}
