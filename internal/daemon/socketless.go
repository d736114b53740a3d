package daemon

import (
	"context"
	"net/http"
	"os"
	"sync"
	"syscall"

	"go.uber.org/zap"

	"github.com/gpud/gpud/internal/config"
)

// StartSocketless is [Serve] for a test on a fake clock, which a wait on a socket would stop.
// The handler takes each request as from the daemon's own user. Once ctx ends, wait returns when the daemon has.
func StartSocketless(ctx context.Context, settings config.Settings) (_ http.Handler, wait func()) {
	d := start(ctx, nil, &settings, zap.NewNop(), zap.NewAtomicLevel())
	var running sync.WaitGroup
	running.Go(func() { _ = d.run(&http.Server{}, nil, nil) }) // only a server can fail it
	routes := d.handler(d.routes(), "")
	caller := peer{uid: uint32(os.Geteuid()), socket: noSocket{}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		routes.ServeHTTP(w, r.WithContext(context.WithValue(ctx, peerKey{}, caller)))
	}), running.Wait
}

// noSocket is that of a caller who never disconnects.
type noSocket struct{ syscall.RawConn }

func (noSocket) Control(func(uintptr)) error {
	return nil
}
