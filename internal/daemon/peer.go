package daemon

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/internal/status"
)

// A peer is a caller, as the kernel saw it when it connected.
type peer struct {
	uid    uint32
	groups []uint32
	quota  *userQuota
	socket syscall.RawConn
}

func (d *daemon) isAdmin(p peer) bool {
	group := d.settings.Load().AdminGroup.ID
	return p.uid == 0 || int(p.uid) == os.Geteuid() || group.Valid && slices.Contains(p.groups, group.Value)
}

func (p peer) name() string {
	return status.UserName(p.uid)
}

func identify(conn *net.UnixConn) (p peer, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return p, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		var credentials *unix.Ucred
		credentials, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err == nil {
			p = peer{uid: credentials.Uid, groups: append(supplementaryGroups(fd), credentials.Gid), socket: raw}
		}
	})
	return p, cmp.Or(controlErr, err)
}

// supplementaryGroups returns none where the kernel, before 4.13, does not say.
func supplementaryGroups(fd uintptr) []uint32 {
	const idBytes = 4
	for groups := make([]uint32, 32); ; {
		size := uint32(idBytes * len(groups))
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_PEERGROUPS,
			uintptr(unsafe.Pointer(&groups[0])), uintptr(unsafe.Pointer(&size)), 0)
		switch count := int(size / idBytes); {
		case errno == 0:
			return groups[:count]
		case errno == unix.ERANGE && count > len(groups):
			groups = make([]uint32, count)
		default:
			return nil
		}
	}
}

type peerKey struct{}

func withPeer(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, peerKey{}, conn.(*connection).peer)
}

func peerOf(r *http.Request) peer {
	return r.Context().Value(peerKey{}).(peer)
}

// hasDisconnected asks the kernel, since the server may have yet to notice. A caller that gave up
// on a stuck daemon has done the work by itself, and more may have happened since.
func hasDisconnected(r *http.Request) bool {
	isClosed := false
	err := peerOf(r).socket.Control(func(fd uintptr) {
		state := []unix.PollFd{{Fd: int32(fd)}}
		_, _ = unix.Poll(state, 0) // a failure leaves no event
		isClosed = state[0].Revents&unix.POLLHUP != 0
	})
	return isClosed || err != nil
}
