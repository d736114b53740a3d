package cuda

import (
	"cmp"
	"unsafe"
)

// Timed returns the seconds that the GPU spends on the work that queue gives it,
// by the GPU's own clock. It waits for that work.
func Timed(queue func() error) (seconds float64, err error) {
	var events [2]uintptr
	for i := range events {
		if err := call("cuEventCreate", uintptr(unsafe.Pointer(&events[i])), 0); err != nil {
			return 0, err
		}
		defer func() { err = cmp.Or(err, call("cuEventDestroy_v2", events[i])) }()
	}
	start, end := events[0], events[1]

	if err := call("cuEventRecord", start, 0); err != nil {
		return 0, err
	}
	if err := queue(); err != nil {
		return 0, err
	}
	if err := call("cuEventRecord", end, 0); err != nil {
		return 0, err
	}
	if err := call("cuEventSynchronize", end); err != nil {
		return 0, err
	}
	var milliseconds float32
	if err := call("cuEventElapsedTime", uintptr(unsafe.Pointer(&milliseconds)), start, end); err != nil {
		return 0, err
	}
	// Events resolve about half a microsecond, and callers divide by this.
	return max(float64(milliseconds)/1e3, 1e-7), nil
}
