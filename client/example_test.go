package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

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

func ExampleClient_Select() {
	daemon := client.New("")
	defer daemon.Close()
	selection, err := daemon.Select(context.Background(), client.Needs{Count: 2, Features: []string{"bf16"}})
	if err != nil {
		log.Println(err) // it says why each GPU was refused
		return
	}
	job := exec.Command("python3", "train.py")
	job.Env = append(os.Environ(), "CUDA_VISIBLE_DEVICES="+selection.VisibleDevices)
	fmt.Println("it would run on gpu", selection.GPUs[0].Index, "and gpu", selection.GPUs[1].Index)
	// Output: it would run on gpu 0 and gpu 1
}
