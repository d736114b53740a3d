package cuda

import (
	"cmp"
	"runtime"
	"unsafe"
)

// Context is a CUDA context. The zero value is none.
type Context uintptr

// RetainPrimary returns the device's primary context, creating it if need be.
func (d Device) RetainPrimary() (Context, error) {
	var c Context
	err := call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&c)), uintptr(d))
	return c, err
}

// NewContext creates a further context on the device, for the caller to Destroy. It becomes the calling thread's.
func (d Device) NewContext() (Context, error) {
	var c Context
	err := call("cuCtxCreate_v2", uintptr(unsafe.Pointer(&c)), 0, uintptr(d))
	return c, err
}

// Destroy releases what NewContext returned, and all its memory.
func (c Context) Destroy() error {
	return call("cuCtxDestroy_v2", uintptr(c))
}

// PrimaryActive reports whether this process has a primary context on the device.
func (d Device) PrimaryActive() (bool, error) {
	var flags, active int32
	err := call("cuDevicePrimaryCtxGetState", uintptr(d), uintptr(unsafe.Pointer(&flags)), uintptr(unsafe.Pointer(&active)))
	return active != 0, err
}

// CurrentContext returns the calling thread's context.
func CurrentContext() (Context, error) {
	var c Context
	err := call("cuCtxGetCurrent", uintptr(unsafe.Pointer(&c)))
	return c, err
}

// CurrentDevice returns the device of the calling thread's context.
func CurrentDevice() (Device, error) {
	var d Device
	err := call("cuCtxGetDevice", uintptr(unsafe.Pointer(&d)))
	return d, err
}

// MakeCurrent replaces the calling thread's context.
func (c Context) MakeCurrent() error {
	return call("cuCtxSetCurrent", uintptr(c))
}

// With runs f on one thread with this context current, and then puts the earlier one back.
func (c Context) With(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	previous, err := CurrentContext()
	switch {
	case err != nil:
		return err
	case previous == c:
		return f()
	}
	if err := c.MakeCurrent(); err != nil {
		return err
	}
	err = f()
	return cmp.Or(err, previous.MakeCurrent())
}

// EnablePeerAccess lets the current context reach peer's memory directly.
func EnablePeerAccess(peer Context) error {
	return call("cuCtxEnablePeerAccess", uintptr(peer), 0)
}

// DisablePeerAccess undoes EnablePeerAccess.
func DisablePeerAccess(peer Context) error {
	return call("cuCtxDisablePeerAccess", uintptr(peer))
}

// Synchronize waits for all work of the current context.
func Synchronize() error {
	return call("cuCtxSynchronize")
}
