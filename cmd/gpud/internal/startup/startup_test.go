package startup

import (
	"runtime"
	"testing"
)

var atStart = runtime.GOMAXPROCS(0)

func TestOneProcessorUntilAllAreAskedFor(t *testing.T) {
	UseAllProcessors()
	if now := runtime.GOMAXPROCS(0); atStart != 1 || now != processors {
		t.Errorf("it began with %d, and has %d of %d", atStart, now, processors)
	}
}
