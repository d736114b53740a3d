// Package startup makes the other packages' initialisation cheap, which is a third of the time of
// "gpud query". It imports only the runtime, so that it is initialised before nearly all of them.
package startup

import "runtime"

// Each processor that a goroutine lands on costs a thread to wake, and fresh pages for its own part of the heap.
var processors = runtime.GOMAXPROCS(1)

func init() {
	growStack(0)
}

// growStack grows it once, while it is shallow. Each growth pages in the tables of every function on the stack.
//
//go:noinline
func growStack(i int) byte {
	var frame [40 << 10]byte
	return frame[i]
}

// UseAllProcessors gives the process as many as it was started with.
func UseAllProcessors() {
	runtime.GOMAXPROCS(processors)
}
