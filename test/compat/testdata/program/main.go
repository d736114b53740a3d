// A program of another module, written against the four public packages.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/selftest"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, daemon := context.Background(), client.New("")
	defer daemon.Close()
	show := func(h api.Health) { fmt.Printf("the daemon says %s of %d GPUs\n", h.Verdict, len(h.GPUs)) }

	show(must(daemon.Health(ctx)))
	for index := range must(device.Count()) {
		gpu := must(device.Attributes(device.Index(index)))
		store := must(device.Select(must(device.OrdinalOf(gpu.UUID))))
		report := must(selftest.Run(ctx, gpu.UUID, selftest.Options{Only: []string{"kldiv"}, Seed: api.Some[uint64](1)}))
		must(0, store.Restore())
		must(daemon.Record(ctx, report))
		fmt.Printf("gpu %d: %d SMs, tensor cores %v, %s, bad SMs %v\n", gpu.Index, gpu.SMCount.Value,
			must(device.MathPolicyFromEnv()).UseTensorCores(gpu, device.Float16), report.Verdict, report.GPUs[0].Checks[0].BadSMs)
	}
	show(must(daemon.Health(ctx)))
}
