package cuda

import (
	"cmp"
	"unsafe"
)

// Timed returns the seconds that the GPU spends on the work that queue gives it,
// by the GPU's own clock. It waits for that work.
func Timed(queue func() error) (float64, error) {
	seconds, err := TimedEach(1, func(int) error { return queue() })
	if err != nil {
		return 0, err
	}
	return seconds[0], nil
}

// TimedEach is like [Timed] for count pieces of work, which run with no wait between them.
func TimedEach(count int, queue func(i int) error) (seconds []float64, err error) {
	events := make([]uintptr, count+1)
	for i := range events {
		if err := call("cuEventCreate", uintptr(unsafe.Pointer(&events[i])), 0); err != nil {
			return nil, err
		}
		defer func() { err = cmp.Or(err, call("cuEventDestroy_v2", events[i])) }()
	}

	if err := call("cuEventRecord", events[0], 0); err != nil {
		return nil, err
	}
	for i := range count {
		if err := queue(i); err != nil {
			return nil, err
		}
		if err := call("cuEventRecord", events[i+1], 0); err != nil {
			return nil, err
		}
	}
	if err := call("cuEventSynchronize", events[count]); err != nil {
		return nil, err
	}
	for i := range count {
		var milliseconds float32
		if err := call("cuEventElapsedTime", uintptr(unsafe.Pointer(&milliseconds)), events[i], events[i+1]); err != nil {
			return nil, err
		}
		// Events resolve about half a microsecond, and callers divide by this.
		seconds = append(seconds, max(float64(milliseconds)/1e3, 1e-7))
	}
	return seconds, nil
}
