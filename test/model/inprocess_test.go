package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/daemon"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/pause"
	"github.com/gpud/gpud/internal/workload/checks"
)

// inProcess is gpud's own daemon and commands over real files, on a fake clock. It replaces only
// the children, by a [driver], and the socket, by calls of the daemon's handler.
type inProcess struct {
	*simtest.Node
	ctx      context.Context
	settings config.Settings
	driver   *driver
	// handler is nil while there is no daemon.
	handler    http.Handler
	stopDaemon func()
	isFrozen   bool
}

func playInProcess(t *testing.T, n *simtest.Node, q sequence) (err error) {
	settings, err := config.Load(nil)
	simtest.Check(t, err)
	synctest.Test(t, func(*testing.T) {
		p := &inProcess{Node: n, settings: settings, driver: &driver{world: newWorld()}}
		p.ctx = worker.WithStandIn(pause.WithSocket(context.Background(), settings.Socket.Path), p.driver.serve)
		err = play(n, p.driver.world, p, q)
		time.Sleep(time.Minute) // for the last daemon's loops to end
	})
	return err
}

func (p *inProcess) stage() {
	p.driver.stage()
}

// printk stamps its records in the future, which gpud takes for now. It compares them with a clock that is not the fake one.
func (p *inProcess) printk(lines ...string) {
	p.PrintkAt(100*365*24*time.Hour, lines...)
}

// settle is also what freezes a daemon. Its timers are whole milliseconds apart, and the clock reaches none.
func (p *inProcess) settle() {
	switch {
	case p.isFrozen:
		time.Sleep(time.Microsecond)
	case p.handler == nil || p.driver.world.isPaused:
		time.Sleep(50 * time.Millisecond)
	default:
		// A rise in the count of errors takes two samples.
		for enough := p.driver.polls.Load() + 2; p.driver.polls.Load() < enough; synctest.Wait() {
			time.Sleep(50 * time.Millisecond)
		}
	}
	synctest.Wait()
}

func (p *inProcess) control(kind string) {
	switch kind {
	case "start":
		ctx, stop := context.WithCancel(p.ctx)
		handler, wait := daemon.StartSocketless(ctx, p.settings)
		p.handler = handler
		p.stopDaemon = func() {
			stop()
			wait()
			p.thaw()
			p.handler = nil
		}
	case "stop":
		p.stopDaemon()
	case "kill":
		// Nothing that it writes on its way out may count.
		simtest.Check(p.T, os.CopyFS(p.Path("killed"), os.DirFS(p.Path("state"))))
		p.stopDaemon()
		simtest.Check(p.T, errors.Join(os.RemoveAll(p.Path("state")), os.Rename(p.Path("killed"), p.Path("state"))))
	case "freeze":
		p.isFrozen = true
	case "thaw":
		p.thaw()
	}
}

func (p *inProcess) thaw() {
	p.isFrozen = false
	time.Sleep(time.Until(time.Now().Truncate(time.Millisecond).Add(time.Millisecond)))
}

func (p *inProcess) source() status.Source {
	return status.Source{Daemon: status.Remote(p), Settings: &p.settings}
}

func (p *inProcess) status() api.Health {
	return p.source().Get(p.ctx).Health
}

func (p *inProcess) isSelected(slot int) bool {
	_, err := node.Select(p.ctx, node.Requirements{GPUs: []string{fmt.Sprint(slot)}, Source: p.source()})
	if _, isRefusal := errors.AsType[*device.NoFitError](err); !isRefusal {
		simtest.Check(p.T, err)
	}
	return err == nil
}

func (p *inProcess) selftest(slot int) api.Report {
	plan, err := checks.NewPlan(api.Quick, []string{check}, api.Some[uint64](1), "")
	simtest.Check(p.T, err)
	report, err := node.Run(p.ctx, node.Options{Kind: api.RunSelftest, Source: p.source(), GPUs: []string{fmt.Sprint(slot)}, Plan: plan})
	simtest.Check(p.T, err)
	return report
}

func (p *inProcess) ack(request api.AckRequest) error {
	_, err := p.source().Ack(p.ctx, p, request)
	return err
}

func (p *inProcess) setPause(isPaused bool) (err error) {
	switch {
	case p.handler != nil && isPaused:
		_, err = call[api.Pause](p, http.MethodPost, "/v1/pause", api.PauseRequest{})
	case p.handler != nil:
		_, err = call[api.Pause](p, http.MethodPost, "/v1/resume", struct{}{})
	case isPaused:
		_, err = pause.Begin(p.ctx, 0)
	default:
		err = pause.End(p.ctx)
	}
	return err
}

// The rest is a [status.Client].

func (p *inProcess) Daemon(context.Context) (api.Daemon, error) {
	return call[api.Daemon](p, http.MethodGet, "/healthz", nil)
}

func (p *inProcess) Health(context.Context) (api.Health, error) {
	return call[api.Health](p, http.MethodGet, "/v1/health", nil)
}

func (p *inProcess) Record(_ context.Context, report api.Report) (api.Receipt, error) {
	return call[api.Receipt](p, http.MethodPost, "/v1/reports", report)
}

func (p *inProcess) Ack(_ context.Context, request api.AckRequest) (api.Acknowledgement, error) {
	return call[api.Acknowledgement](p, http.MethodPost, "/v1/ack", request)
}

func call[T any](p *inProcess, method, path string, request any) (value T, err error) {
	switch {
	case p.handler == nil:
		return value, &api.Problem{Code: api.ReasonNoDaemon}
	case p.isFrozen:
		return value, context.DeadlineExceeded
	}
	body, err := json.Marshal(request)
	if err != nil {
		return value, err
	}
	response := httptest.NewRecorder()
	p.handler.ServeHTTP(response, httptest.NewRequestWithContext(p.ctx, method, path, bytes.NewReader(body)))
	if response.Code != http.StatusOK {
		return value, fmt.Errorf("%s: %s", path, response.Body)
	}
	err = json.Unmarshal(response.Body.Bytes(), &value)
	return value, err
}
