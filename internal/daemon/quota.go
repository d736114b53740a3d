package daemon

import (
	"net/http"
	"sync"
)

// A userQuota is what one user has of the daemon. For a user who may only read, the daemon makes one
// answer and takes one body at a time, so that hundreds of connections get no more of it than two.
type userQuota struct {
	// The listener's mutex guards connections.
	connections          int
	answering, receiving sync.Mutex
}

// serialize waits for the caller's turn. That ends when the answer begins, since it may never be read, or at end.
func (d *daemon) serialize(w http.ResponseWriter, r *http.Request) (_ http.ResponseWriter, end func()) {
	caller, isLocal := r.Context().Value(peerKey{}).(peer)
	if !isLocal || d.isAdmin(caller) {
		return w, func() {}
	}
	turn := &caller.quota.answering
	if r.Method == http.MethodPost && r.Pattern == reportsPath {
		turn = &caller.quota.receiving
	}
	turn.Lock()
	end = sync.OnceFunc(turn.Unlock)
	return unlockingWriter{w, end}, end
}

type unlockingWriter struct {
	http.ResponseWriter
	end func()
}

func (w unlockingWriter) WriteHeader(status int) {
	w.end()
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap serves [http.ResponseController].
func (w unlockingWriter) Unwrap() http.ResponseWriter {
	return w.ResponseWriter
}
