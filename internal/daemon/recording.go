package daemon

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/status/flight"
)

func newRecorder(stateDir string, log *zap.Logger) *flight.Recorder {
	return flight.NewRecorder(stateDir, func(problem string) {
		log.Error("trouble with the flight recorder", zap.String("detail", format.Printable(problem)))
	})
}

// startRecording returns a function that waits for the last write. A slow disk gets the time that tests get, beside them.
func (d *daemon) startRecording() (finish func()) {
	ctx, stop := context.WithCancel(d.ctx)
	finished, giveUp := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { time.AfterFunc(stopLimit, giveUp) })
	go func() {
		d.recorder.Run(ctx)
		giveUp()
	}()
	return func() {
		stop()
		<-finished.Done()
	}
}
