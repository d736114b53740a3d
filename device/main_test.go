package device_test

import (
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }
