package cuda

import (
	"fmt"
	"unsafe"
)

// Device is a GPU or MIG instance that this process can see.
type Device int32

// Devices initialises the driver and lists the visible devices by ordinal.
func Devices() ([]Device, error) {
	if err := Init(); err != nil {
		return nil, err
	}
	var count int32
	if err := call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for i := range devices {
		if err := call("cuDeviceGet", uintptr(unsafe.Pointer(&devices[i])), uintptr(i)); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

// UUID returns the device's UUID without "GPU-" or "MIG-", which CUDA does not tell apart.
func (d Device) UUID() (string, error) {
	var b [16]byte
	if err := call("cuDeviceGetUuid_v2", uintptr(unsafe.Pointer(&b)), uintptr(d)); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), nil
}

// Properties are the device attributes that gpud uses. Sizes are in bytes.
type Properties struct {
	Arch                                     int // major × 10 + minor
	SMs, ThreadsPerSM                        int
	SharedPerSM, SharedPerBlock, SharedOptIn int
	L2, MemoryClockKHz, BusWidthBits         int
	CooperativeLaunch, Integrated            bool
	// Watchdog is set where a display limits how long a kernel may run.
	Watchdog bool
}

// PinRate returns the memory's theoretical bandwidth in bytes a second, or 0 if unknown.
func (p Properties) PinRate() float64 {
	return 2 * float64(p.MemoryClockKHz) * 1e3 * float64(p.BusWidthBits) / 8
}

// Properties needs no context.
func (d Device) Properties() (Properties, error) {
	var err error
	get := func(attribute uintptr) int {
		var value int32
		if err == nil {
			err = call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&value)), attribute, uintptr(d))
		}
		return int(value)
	}
	p := Properties{
		Arch: 10*get(75) + get(76), SMs: get(16), ThreadsPerSM: get(39),
		SharedPerSM: get(81), SharedPerBlock: get(8), SharedOptIn: get(97),
		L2: get(38), MemoryClockKHz: get(36), BusWidthBits: get(37),
		CooperativeLaunch: get(95) != 0, Integrated: get(18) != 0, Watchdog: get(17) != 0,
	}
	// Cards that have no opt-in may report 0 for it.
	p.SharedOptIn = max(p.SharedOptIn, p.SharedPerBlock)
	return p, err
}

// PeerLink is what one device can do in another's memory.
type PeerLink struct {
	// Direct is set if it can reach that memory, and Atomics if its atomics there hold against the other's.
	Direct, Atomics bool
	// Rank is the same for links of one kind.
	Rank int
}

// PeerLink needs no context.
func (d Device) PeerLink(peer Device) (PeerLink, error) {
	var can, rank, atomics int32
	if err := call("cuDeviceCanAccessPeer", uintptr(unsafe.Pointer(&can)), uintptr(d), uintptr(peer)); err != nil || can == 0 {
		return PeerLink{}, err
	}
	const performanceRank, nativeAtomics = 1, 3
	err := call("cuDeviceGetP2PAttribute", uintptr(unsafe.Pointer(&rank)), performanceRank, uintptr(d), uintptr(peer))
	if err == nil {
		err = call("cuDeviceGetP2PAttribute", uintptr(unsafe.Pointer(&atomics)), nativeAtomics, uintptr(d), uintptr(peer))
	}
	return PeerLink{Direct: true, Atomics: atomics != 0, Rank: int(rank)}, err
}
