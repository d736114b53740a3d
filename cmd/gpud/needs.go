package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/sensor"
)

const featureNames = "float16, bf16, tf32, fp8, tensor-cores, cooperative-launch, ecc"

// needFlags are read by requirementsOf.
func needFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "count", Usage: "choose `N` GPUs", DefaultText: "1, or all that --gpu names"},
		&cli.StringFlag{Name: "min-free", Usage: "need `SIZE` of free memory on each, such as 40G"},
		&cli.StringFlag{Name: "min-capability", Usage: "need compute capability `X.Y` or higher"},
		&cli.StringSliceFlag{Name: "require", Usage: "need these `FEATURES`: " + featureNames},
		gpuFlag(),
	}
}

func requirementsOf(c *cli.Context) (node.Requirements, error) {
	source, err := sourceOf(c)
	source.ForJob = true
	requirements := node.Requirements{GPUs: listOf(c, "gpu"), Source: source}
	if err != nil {
		return requirements, err
	}
	count, err := numberOf(c, "count", 16)
	if err != nil || count.Valid && count.Value == 0 {
		return requirements, errcode.Usagef("cannot use --count %q. Give a whole number of GPUs, from 1.", c.String("count"))
	}
	requirements.Count = int(count.Value)
	var ok bool
	requirements.MinFreeBytes, ok = format.ParseBytes(c.String("min-free"))
	if !ok && c.IsSet("min-free") {
		return requirements, errcode.Usagef("cannot use --min-free %q. Give a size with its unit, such as 40G, 40GiB or 512M.", c.String("min-free"))
	}
	requirements.MinSMArch, ok = format.ParseSMArch(c.String("min-capability"))
	if !ok && c.IsSet("min-capability") {
		return requirements, errcode.Usagef("cannot use --min-capability %q. Give a compute capability, such as 8.0 or sm_80.", c.String("min-capability"))
	}
	for _, given := range listOf(c, "require") {
		// The keys of "gpud list --json" will do too.
		name := strings.NewReplacer("_", "-", "bfloat16", "bf16", "fp16", "float16").Replace(strings.ToLower(given))
		if !slices.Contains(strings.Split(featureNames, ", "), name) {
			return requirements, errcode.Usagef("there is no feature %q. Choose from %s.", given, featureNames)
		}
		requirements.Features = append(requirements.Features, device.Feature(name))
	}
	return requirements, nil
}

// explainNoFit gives the reason for each GPU on a line of its own, and then the next step.
func explainNoFit(e *device.NoFitError, isNodeAtFault bool, ifBusy string) string {
	if isNodeAtFault {
		return e.Error() + "\nThe fault is the node's, so no request would fit. Use another node until it is fixed."
	}
	if e.Lasting {
		return e.Error() + "\nWaiting would not help. Ask for less or for other GPUs, or see 'gpud status', 'gpud list' and CUDA_VISIBLE_DEVICES."
	}
	return e.Error() + "\n" + ifBusy
}

// withStallNotice keeps a command from waiting in silence for a card or a driver that does not answer.
func withStallNotice(ctx context.Context) context.Context {
	return sensor.WithStallNotice(ctx, func(text string) { printNotes(text) })
}
