package daemon

import (
	"net/http"
	"sync"
)

// A share is what one user has of the daemon. For a user who may only read, the daemon makes one
// answer and takes one body at a time, so that hundreds of connections get no more of it than two.
type share struct {
	// The gate's mutex guards connections.
	connections          int
	answering, receiving sync.Mutex
}

// inTurn waits for the caller's turn. That ends when the answer begins, since it may never be read, or at end.
func (d *daemon) inTurn(w http.ResponseWriter, r *http.Request) (_ http.ResponseWriter, end func()) {
	caller, isLocal := r.Context().Value(peerKey{}).(peer)
	if !isLocal || d.isAdmin(caller) {
		return w, func() {}
	}
	turn := &caller.share.answering
	if r.Method == http.MethodPost && r.Pattern == reportsPath {
		turn = &caller.share.receiving
	}
	turn.Lock()
	end = sync.OnceFunc(turn.Unlock)
	return turnWriter{w, end}, end
}

type turnWriter struct {
	http.ResponseWriter
	end func()
}

func (w turnWriter) WriteHeader(status int) {
	w.end()
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap serves [http.ResponseController].
func (w turnWriter) Unwrap() http.ResponseWriter {
	return w.ResponseWriter
}
