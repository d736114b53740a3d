package device_test

import (
	"log"
	"os"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// TestMain keeps the examples from this machine's own daemon, leases and findings.
func TestMain(m *testing.M) {
	if simtest.Binary() != "" {
		for _, entry := range simtest.Environment("/nonexistent") {
			name, value, _ := strings.Cut(entry, "=")
			if name == "GPUD_CONFIG" {
				value = os.DevNull
			}
			if strings.HasPrefix(name, "GPUD_") && name != "GPUD_SIM_SCENARIO" && os.Setenv(name, value) != nil {
				log.Fatal("cannot set ", name)
			}
		}
	}
	simtest.Main(m)
}
