package status

import (
	"context"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/sensor"
)

// Readings holds the GPUs' attributes and, if they were asked for, their samples.
type Readings struct {
	api.List
	Samples api.Samples
	Origin  Origin
	// DaemonErr is what asking the daemon returned.
	DaemonErr error
}

// List returns every attribute of the GPUs, from the daemon or else from the devices.
func List(ctx context.Context, daemon *client.Client) (Readings, error) {
	r := askForReadings(ctx, daemon, false)
	err := r.DaemonErr
	if r.Origin != FromDaemon {
		r.List, err = sensor.List(ctx)
	}
	excuseIfAllHung(r.GPUs)
	return r, err
}

// Values returns NVML's attributes and, if live is set, the samples: the daemon's latest, or else new ones.
// Of new ones, only the values with these JSON keys are sure to be read.
func Values(ctx context.Context, daemon *client.Client, live bool, keys []string) (Readings, error) {
	r := askForReadings(ctx, daemon, live)
	if r.Origin == FromDaemon {
		excuseIfAllHung(r.GPUs)
		return r, r.DaemonErr
	}
	local, err := LocalValues(ctx, keys)
	r.List = local.List
	r.Samples = local.Samples
	return r, err
}

// LocalValues is [Values] without the daemon.
func LocalValues(ctx context.Context, keys []string) (Readings, error) {
	readings, err := sensor.SampleOnly(ctx, keys)
	excuseIfAllHung(readings.GPUs)
	return Readings{List: readings.List, Samples: api.Samples{GPUs: readings.Samples}, Origin: Local}, err
}

func askForReadings(ctx context.Context, daemon *client.Client, live bool) (r Readings) {
	ctx, cancel := awake.WithTimeout(ctx, AnswerLimit)
	defer cancel()
	r.List, r.DaemonErr = daemon.GPUs(ctx)
	if r.DaemonErr == nil && live {
		r.Samples, r.DaemonErr = daemon.Samples(ctx)
	}
	r.Origin = OriginAfter(r.DaemonErr)
	if errcode.Of(r.DaemonErr) == api.ReasonStarting {
		r.Origin = Local
	}
	return r
}

func excuseIfAllHung(gpus []api.GPU) {
	problems := make([]*api.Problem, len(gpus))
	for i := range gpus {
		problems[i] = gpus[i].Problem
	}
	health.ExcuseIfAllHung(problems)
	for i := range gpus {
		gpus[i].Problem = problems[i]
	}
}
