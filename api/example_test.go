package api_test

import (
	"fmt"

	"github.com/gpud/gpud/api"
)

func ExampleOptional() {
	sample := api.Sample{UtilizationPercent: api.Some(0)}
	fmt.Println(sample.UtilizationPercent, sample.FanPercent)
	fmt.Println(sample.UtilizationPercent.Or(-1), sample.FanPercent.Or(-1))
	// Output:
	// 0 unavailable
	// 0 -1
}
