package device_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpud/gpud/device"
)

// A Store takes CUDA's ordinal, which the UUID links to NVML's index.
func ExampleStore() {
	gpu, err := device.Attributes(0)
	if err != nil {
		log.Fatal(err)
	}
	ordinal, err := device.OrdinalOf(gpu.UUID)
	if err != nil {
		log.Fatal(err)
	}

	store, err := device.Select(ordinal)
	if err != nil {
		log.Fatal(err)
	}
	defer func() {
		if err := store.Restore(); err != nil {
			log.Print(err)
		}
	}()

	// CUDA calls from this goroutine now go to that GPU.
	fmt.Println("selected gpu", gpu.Index)
	// Output: selected gpu 0
}

func ExampleMathPolicy() {
	policy, err := device.MathPolicyFromEnv()
	if err != nil {
		log.Fatal(err)
	}
	gpu, err := device.Attributes(0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(policy.UseTensorCores(gpu, device.Float16), policy.UseTensorCores(gpu, device.Float32))
	// Output: true false
}

func ExamplePick() {
	selection, err := device.Pick(context.Background(), device.Needs{Features: []device.Feature{device.FeatureBFloat16}})
	if err != nil {
		log.Fatal(err) // it says why each GPU was refused
	}
	ordinal, err := device.OrdinalOf(selection.GPUs[0].UUID)
	if err != nil {
		log.Fatal(err)
	}
	err = device.With(ordinal, func() error {
		fmt.Println("working on a", selection.GPUs[0].Name)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: working on a Simulated GPU
}
