package daemon

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
)

// docs/api.md states these.
const (
	headerLimit = 64 << 10
	bodyLimit   = 1 << 20
	streamLimit = 64
	idleLimit   = 2 * time.Minute

	connectionsPerUser = 512
	// Admins do not count towards this, so that others can never shut them out.
	readerConnections = 2048
	// lingerLimit bounds the refused connections that are kept until their callers have read why.
	lingerLimit = 256
)

// A limitedListener knows who is calling, and turns away those with too many connections.
type limitedListener struct {
	*net.UnixListener
	daemon    *daemon
	lingering chan struct{}
	// mostReaders and mostEach leave descriptors for the daemon's own work, where it has few.
	mostReaders, mostEach int

	mutex   sync.Mutex
	byUser  map[uint32]*userQuota
	readers int
}

func newLimitedListener(listener *net.UnixListener, d *daemon) *limitedListener {
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // this limit always exists
	readers := int(min(readerConnections, files.Cur/2))
	return &limitedListener{
		UnixListener: listener, daemon: d, lingering: make(chan struct{}, min(lingerLimit, readers/8)), byUser: map[uint32]*userQuota{},
		mostReaders: readers, mostEach: min(connectionsPerUser, readers/2),
	}
}

// A connection is one that the listener has let in.
type connection struct {
	*net.UnixConn
	peer  peer
	leave func()
}

func (c *connection) Close() error {
	c.leave()
	return c.UnixConn.Close()
}

func (g *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := g.AcceptUnix()
		if err != nil {
			return nil, err
		}
		caller, err := identify(conn)
		if err != nil {
			g.reject(conn, refuse(http.StatusForbidden, api.ReasonDenied, "the kernel does not say who is calling (%v). Try again.", err))
			continue
		}
		if leave, ok := g.enter(&caller); ok {
			return &connection{conn, caller, leave}, nil
		}
		g.daemon.log.Warn("too many connections", zap.Uint32("uid", caller.uid))
		g.reject(conn, refuse(http.StatusTooManyRequests, api.ReasonOverLimit,
			"too many connections: each user may have %d, and all who only read %d together. Close some, or reuse one.", g.mostEach, g.mostReaders))
	}
}

// enter gives the caller their user's quota.
func (g *limitedListener) enter(caller *peer) (leave func(), ok bool) {
	readers := 1
	if g.daemon.isAdmin(*caller) {
		readers = 0
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	caller.quota = g.byUser[caller.uid]
	if caller.quota == nil {
		caller.quota = &userQuota{}
	}
	if caller.quota.connections >= g.mostEach || g.readers+readers > g.mostReaders {
		return nil, false
	}
	g.byUser[caller.uid] = caller.quota
	caller.quota.connections++
	g.readers += readers
	return sync.OnceFunc(func() {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		g.readers -= readers
		caller.quota.connections--
		if caller.quota.connections == 0 {
			delete(g.byUser, caller.uid)
		}
	}), true
}

// reject waits for the request before it answers, since a caller takes an earlier answer for a broken connection.
func (g *limitedListener) reject(conn net.Conn, r refusal) {
	select {
	case g.lingering <- struct{}{}:
	default:
		_ = conn.Close()
		return
	}
	go func() {
		_ = conn.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = conn.Read(make([]byte, 1))
		body := r.body()
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
			r.status, http.StatusText(r.status), len(body), body)
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
		<-g.lingering
	}()
}
