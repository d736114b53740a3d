package daemon

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/daemon/metrics"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host/owner"
)

// Anyone on the network may call the port, so all that it can cost is bounded. docs/metrics.md states these.
const (
	portConnections = 64
	portHeaderLimit = 16 << 10
	portReadLimit   = 5 * time.Second
	// A connection carries one request, so acceptEvery bounds the rate of requests.
	acceptEvery = time.Millisecond
	// scrapeReuse is how long the port serves one text before it makes another.
	scrapeReuse = 250 * time.Millisecond
)

// openPort listens at metrics_address. Errors that may pass, as at boot, are not of usage, so that systemd tries again.
func openPort(address string) (*port, error) {
	listener, err := net.Listen("tcp", address)
	switch {
	case err == nil:
		return &port{Listener: listener}, nil
	case errors.Is(err, unix.EAFNOSUPPORT), errors.Is(err, unix.EPERM):
		return nil, errcode.Usagef("cannot serve metrics (%v). gpud.service forbids TCP with RestrictAddressFamilies and IPAddressDeny. "+
			"Install gpud's metrics.conf in /etc/systemd/system/gpud.service.d, as docs/metrics.md shows, or remove metrics_address.", err)
	case errors.Is(err, unix.EACCES):
		return nil, errcode.Usagef("cannot serve metrics (%v). Give metrics_address a port from 1024, such as 9835.", err)
	}
	return nil, &api.Problem{Code: api.ReasonFailed, Message: fmt.Sprintf(
		"cannot serve metrics (%v). Give metrics_address an address of this machine, and a port that 'ss -ltn' does not list.", err)}
}

// portServer shares no connection and no limit with the socket.
func (d *daemon) portServer() *http.Server {
	recent := &recentScrape{scrape: func() []byte { return d.scrape(owner.PublicView()) }}
	routes := []route{{http.MethodGet, "/healthz", d.getLiveness}, {http.MethodGet, "/metrics", recent.get}}
	server := &http.Server{
		Handler: d.handler(routes, "This port serves only /metrics and /healthz."), ErrorLog: zap.NewStdLog(d.log),
		ReadTimeout: portReadLimit, WriteTimeout: d.limits.Transfer, MaxHeaderBytes: portHeaderLimit, DisableGeneralOptionsHandler: true,
	}
	server.SetKeepAlivesEnabled(false)
	return server
}

type recentScrape struct {
	scrape func() []byte

	mutex sync.Mutex
	made  time.Time
	text  []byte
}

func (s *recentScrape) get(w http.ResponseWriter, _ *http.Request) error {
	s.mutex.Lock()
	if time.Since(s.made) > scrapeReuse {
		s.text = s.scrape()
		s.made = time.Now()
	}
	text := s.text
	s.mutex.Unlock()
	write(w, http.StatusOK, metrics.ContentType, text)
	return nil
}

// A port is a listener that makes room for each new caller. If it turned them away instead,
// whoever held its connections open could fail the liveness probe, and so have the daemon killed.
type port struct {
	net.Listener

	mutex sync.Mutex
	// open holds the oldest first.
	open []*portConnection
}

type portConnection struct {
	*net.TCPConn
	port *port
	host netip.Addr
}

func (p *port) Accept() (net.Conn, error) {
	time.Sleep(acceptEvery)
	conn, err := p.Listener.Accept()
	if err != nil {
		return nil, err
	}
	remote, _ := conn.RemoteAddr().(*net.TCPAddr)
	c := &portConnection{conn.(*net.TCPConn), p, remote.AddrPort().Addr()}
	if surplus := p.enter(c); surplus != nil {
		_ = surplus.SetLinger(0) // or the kernel would keep what it has not taken
		_ = surplus.Close()
	}
	return c, nil
}

// enter returns the connection that must go, if one must: the oldest of the host that has most.
func (p *port) enter(c *portConnection) (surplus *portConnection) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.open = append(p.open, c)
	if len(p.open) <= portConnections {
		return nil
	}
	held := map[netip.Addr]int{}
	for _, c := range p.open {
		held[c.host]++
	}
	return slices.MaxFunc(p.open, func(a, b *portConnection) int { return held[a.host] - held[b.host] })
}

func (c *portConnection) Close() error {
	c.port.mutex.Lock()
	c.port.open = slices.DeleteFunc(c.port.open, func(other *portConnection) bool { return other == c })
	c.port.mutex.Unlock()
	return c.TCPConn.Close()
}
