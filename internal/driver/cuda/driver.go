// Package cuda binds the part of the CUDA driver API that gpud uses.
//
// The current context belongs to an OS thread, so callers lock theirs. Any call
// may block for good if the driver hangs. Symbols are asked for by the exact
// version whose signature is used here, never by the newest.
package cuda

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/gpud/gpud/internal/driver/dl"
)

var library = sync.OnceValues(func() (*dl.Library, error) {
	l, err := dl.Open("libcuda.so.1")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoLibrary, err)
	}
	return l, nil
})

func lookup(name string) (dl.Func, error) {
	l, err := library()
	if err != nil {
		return dl.Func{}, err
	}
	f, ok := l.Lookup(name)
	if !ok {
		return f, fmt.Errorf("%s: %w", name, ErrNoFunction)
	}
	return f, nil
}

//go:uintptrescapes
func call(name string, args ...uintptr) error {
	f, err := lookup(name)
	if err != nil {
		return err
	}
	return check(name, f.Call(args...))
}

func check(name string, code int) error {
	if code != 0 {
		return fmt.Errorf("%s: %w", name, Result(code))
	}
	return nil
}

// Init initialises the driver, which reads CUDA_VISIBLE_DEVICES then and never again.
var Init = sync.OnceValue(func() error {
	err := call("cuInit", 0)
	if errors.Is(err, Unknown) {
		return ErrInitUnknown
	}
	return err
})

// DriverVersion returns the newest CUDA that the driver supports, as 1000 × major + 10 × minor.
func DriverVersion() (int, error) {
	var version int32
	err := call("cuDriverGetVersion", uintptr(unsafe.Pointer(&version)))
	return int(version), err
}
