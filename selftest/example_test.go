package selftest_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/selftest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

func ExampleRun() {
	gpu, err := device.Attributes(0)
	if err != nil {
		log.Fatal(err)
	}
	report, err := selftest.Run(context.Background(), gpu.UUID, selftest.Options{Level: api.Quick})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Verdict)
	// Output: healthy
}
