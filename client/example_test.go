package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpud/gpud/client"
)

func Example() {
	daemon := client.New("")
	defer daemon.Close()
	gpu, err := daemon.GPU(context.Background(), "0")
	if err != nil {
		log.Println(err)
		return
	}
	fmt.Printf("%s has %d SMs; bfloat16: %t\n", gpu.Name.Value, gpu.SMCount.Value, gpu.BFloat16.Value)
	// Output: Simulated GPU has 4 SMs; bfloat16: true
}
