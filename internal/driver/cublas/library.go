// Package cublas binds the part of cuBLASLt that multiplies matrices. The library is no
// part of the driver, so it is used only where the loader finds it.
//
// Calls work in the current CUDA context, and queue on its default stream.
package cublas

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/gpud/gpud/internal/driver/dl"
)

// releases lists the major versions, newest first, with the oldest card that each runs on.
var releases = []struct{ major, minArch int }{{13, 75}, {12, 50}}

// Handle is the library, started in the current context.
type Handle struct {
	library *dl.Library
	handle  uintptr
}

// Open starts the newest libcublasLt that suits the driver's CUDA version and the card.
// Its error says why each would not do.
func Open(driverVersion, arch int) (*Handle, error) {
	var reasons []string
	for _, r := range releases {
		name := fmt.Sprint("libcublasLt.so.", r.major)
		switch {
		case driverVersion/1000 < r.major:
			reasons = append(reasons, fmt.Sprintf("%s needs a driver for CUDA %d", name, r.major))
		case arch < r.minArch:
			reasons = append(reasons, name+" has no kernels for this card")
		default:
			h, err := open(name)
			if err == nil {
				return h, nil
			}
			reasons = append(reasons, err.Error())
		}
	}
	return nil, fmt.Errorf("no usable cuBLAS (%s)", strings.Join(reasons, "; "))
}

func open(name string) (*Handle, error) {
	library, err := dl.Open(name)
	if err != nil {
		// The loader's words for a missing file are long, and this is the usual case.
		if strings.HasPrefix(err.Error(), name+": cannot open shared object file: No such file") {
			return nil, fmt.Errorf("%s is not on the library path", name)
		}
		return nil, err
	}
	h := &Handle{library: library}
	if err := h.call("cublasLtCreate", uintptr(unsafe.Pointer(&h.handle))); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return h, nil
}

// Version returns the library's version, as in "12.9.1".
func (h *Handle) Version() string {
	f, ok := h.library.Lookup("cublasLtGetVersion")
	if !ok {
		return "of unknown version"
	}
	v := f.Call()
	return fmt.Sprintf("%d.%d.%d", v/10000, v/100%100, v%100)
}

// Close releases the handle. The library stays loaded.
func (h *Handle) Close() error {
	return h.call("cublasLtDestroy", h.handle)
}

//go:uintptrescapes
func (h *Handle) call(name string, args ...uintptr) error {
	f, ok := h.library.Lookup(name)
	if !ok {
		return &Error{name, noFunction}
	}
	if status := Status(f.Call(args...)); status != 0 {
		return &Error{name, status}
	}
	return nil
}
