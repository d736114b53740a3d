package device_test

import (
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
