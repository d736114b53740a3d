package cuda

import "unsafe"

// Stream is a queue of work in one context.
type Stream uintptr

// DefaultStream is the current context's own, which all else in this package uses.
const DefaultStream Stream = 0

// NewStream returns a stream of the current context, whose work may overlap the default stream's.
func NewStream() (Stream, error) {
	const nonBlocking = 1
	var s Stream
	err := call("cuStreamCreate", uintptr(unsafe.Pointer(&s)), nonBlocking)
	return s, err
}

// Destroy releases what NewStream returned.
func (s Stream) Destroy() error {
	return call("cuStreamDestroy_v2", uintptr(s))
}

// Wait returns when the stream's work is done.
func (s Stream) Wait() error {
	return call("cuStreamSynchronize", uintptr(s))
}

// StartPeerCopy queues a copy between two contexts. It is ordered with this stream's work
// alone, so the caller first waits for any other that touches the memory. Unless peer access
// is enabled, the driver stages it through the host's memory.
func (s Stream) StartPeerCopy(to Ptr, toContext Context, from Ptr, fromContext Context, bytes int) error {
	return call("cuMemcpyPeerAsync", uintptr(to), uintptr(toContext), uintptr(from), uintptr(fromContext), uintptr(bytes), uintptr(s))
}
