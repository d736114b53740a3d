package daemon

import (
	"bytes"
	"io"
	"sync/atomic"
	"time"
)

const (
	logRoom = 1024
	// logWait is how long a line may take before the log counts as stuck.
	logWait = 100 * time.Millisecond
)

// A logQueue keeps a log that nobody reads from holding the daemon up. While the log
// works, a write waits for its line, so there is nothing to flush at the end.
type logQueue struct {
	lines   chan logLine
	isStuck atomic.Bool
}

type logLine struct {
	text    []byte
	written chan struct{}
}

func newLogQueue(out io.Writer) *logQueue {
	q := &logQueue{lines: make(chan logLine, logRoom)}
	go func() {
		for line := range q.lines {
			_, _ = out.Write(line.text) // there is nowhere to report it
			close(line.written)
			if len(q.lines) == 0 {
				q.isStuck.Store(false)
			}
		}
	}()
	return q
}

// Write drops a line for which there is no room.
func (q *logQueue) Write(text []byte) (int, error) {
	line := logLine{bytes.Clone(text), make(chan struct{})}
	select {
	case q.lines <- line:
	default:
		return len(text), nil
	}
	if !q.isStuck.Load() {
		select {
		case <-line.written:
		case <-time.After(logWait):
			q.isStuck.Store(true)
		}
	}
	return len(text), nil
}
