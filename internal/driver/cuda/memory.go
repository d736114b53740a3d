package cuda

import "unsafe"

// Ptr is an address in device memory.
type Ptr uint64

// Add returns the address that many bytes further on.
func (p Ptr) Add(bytes int) Ptr {
	return p + Ptr(bytes)
}

// MemoryInfo returns the current device's free and total bytes.
func MemoryInfo() (free, total int, err error) {
	err = call("cuMemGetInfo_v2", uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	return free, total, err
}

// Alloc returns device memory, aligned to 256 bytes or more, for the caller to Free.
func Alloc(bytes int) (Ptr, error) {
	var p Ptr
	err := call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&p)), uintptr(bytes))
	return p, err
}

// Free releases what Alloc returned.
func (p Ptr) Free() error {
	return call("cuMemFree_v2", uintptr(p))
}

// Fill sets bytes at p to one value.
func (p Ptr) Fill(value byte, bytes int) error {
	return call("cuMemsetD8_v2", uintptr(p), uintptr(value), uintptr(bytes))
}

// Upload copies host memory to p.
func (p Ptr) Upload(from []byte) error {
	if len(from) == 0 {
		return nil
	}
	return call("cuMemcpyHtoD_v2", uintptr(p), uintptr(unsafe.Pointer(&from[0])), uintptr(len(from)))
}

// Download waits for earlier work, and copies from p to host memory.
func (p Ptr) Download(to []byte) error {
	if len(to) == 0 {
		return nil
	}
	return call("cuMemcpyDtoH_v2", uintptr(unsafe.Pointer(&to[0])), uintptr(p), uintptr(len(to)))
}

// CopyFrom copies within the current device.
func (p Ptr) CopyFrom(from Ptr, bytes int) error {
	return call("cuMemcpyDtoD_v2", uintptr(p), uintptr(from), uintptr(bytes))
}

// Pinned is page-locked host memory, which the GPU copies at the link's full rate.
type Pinned []byte

// AllocPinned returns pinned memory for the caller to Free.
func AllocPinned(bytes int) (Pinned, error) {
	var p *byte
	if err := call("cuMemHostAlloc", uintptr(unsafe.Pointer(&p)), uintptr(bytes), 0); err != nil {
		return nil, err
	}
	return unsafe.Slice(p, bytes), nil
}

// Free releases what AllocPinned returned.
func (h Pinned) Free() error {
	return call("cuMemFreeHost", uintptr(unsafe.Pointer(&h[0])))
}

// StartUpload queues a copy of h to the device.
func (h Pinned) StartUpload(to Ptr) error {
	return call("cuMemcpyHtoDAsync_v2", uintptr(to), uintptr(unsafe.Pointer(&h[0])), uintptr(len(h)), 0)
}

// StartDownload queues a copy from the device to h.
func (h Pinned) StartDownload(from Ptr) error {
	return call("cuMemcpyDtoHAsync_v2", uintptr(unsafe.Pointer(&h[0])), uintptr(from), uintptr(len(h)), 0)
}
