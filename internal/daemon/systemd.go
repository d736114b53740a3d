package daemon

import (
	"context"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/host/awake"
)

// notify does nothing unless systemd started the daemon.
func (d *daemon) notify(state string) {
	if _, err := systemd.SdNotify(false, state); err != nil {
		d.log.Warn("cannot notify systemd", zap.Error(err))
	}
}

// feedWatchdog pings systemd for as long as the daemon answers on its own socket.
// The GPUs have no say: a restart cures none, and would hide which is sick.
func (d *daemon) feedWatchdog(ctx context.Context, socket string) {
	limit, err := systemd.SdWatchdogEnabled(false)
	if err != nil {
		d.log.Warn("cannot read the watchdog's period", zap.Error(err))
	}
	if limit <= 0 {
		return
	}
	self := client.New(socket)
	defer self.Close()
	for ticks := time.Tick(limit / 3); ctx.Err() == nil; <-ticks {
		asking, cancel := awake.WithTimeout(ctx, limit)
		_, err := self.Daemon(asking)
		cancel()
		if err == nil || problemOf(err).Code == api.ReasonOverLimit {
			d.notify(systemd.SdNotifyWatchdog)
		} else if ctx.Err() == nil {
			d.log.Error("not answering on the socket", zap.Error(err))
		}
	}
}
