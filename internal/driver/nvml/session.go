// Package nvml reads GPUs through NVML, and says what a driver's error means.
//
// Any call may block for good on a failing GPU. Calling a function that the
// driver lacks would end the process, so every call first looks up its symbol.
package nvml

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/dl"
)

// WholeNode stands for a GPU's index in a call that is about no one GPU.
const WholeNode = -1

// Watcher is told of each call before it is made.
type Watcher func(gpu int, call string)

// Session is an initialised NVML, which holds the device files open until Close.
type Session struct {
	library *dl.Library
	watch   Watcher
	// meters holds those of the cards that have been sampled, by index.
	meters map[int]*activityMeter
}

// go-nvml rewrites package variables as it loads and unloads.
var loading sync.Mutex

// Open initialises NVML. The watcher may be nil.
func Open(watch Watcher) (*Session, error) {
	loading.Lock()
	defer loading.Unlock()
	library, err := dl.Open("libnvidia-ml.so.1")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", Error(nvml.ERROR_LIBRARY_NOT_FOUND), err)
	}
	s := &Session{library, watch, map[int]*activityMeter{}}
	if err := s.call(WholeNode, "nvmlInit_v2", nvml.Init); err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends the session. Its cards must not be used afterwards.
func (s *Session) Close() error {
	loading.Lock()
	defer loading.Unlock()
	return s.call(WholeNode, "nvmlShutdown", nvml.Shutdown)
}

// call runs f, which must call the named symbol or one that go-nvml prefers to it.
func (s *Session) call(gpu int, symbol string, f func() nvml.Return) error {
	code := nvml.ERROR_FUNCTION_NOT_FOUND
	if _, ok := s.library.Lookup(symbol); ok {
		if s.watch != nil {
			s.watch(gpu, symbol)
		}
		code = f()
	}
	if code != nvml.SUCCESS {
		return fmt.Errorf("%s: %w", symbol, Error(code))
	}
	return nil
}

func ask[T any](s *Session, gpu int, symbol string, f func() (T, nvml.Return)) (value T, err error) {
	err = s.call(gpu, symbol, func() (code nvml.Return) {
		value, code = f()
		return code
	})
	return value, err
}

// Count includes cards that are lost, or that this process may not open.
func (s *Session) Count() (int, error) {
	return ask(s, WholeNode, "nvmlDeviceGetCount_v2", nvml.DeviceGetCount)
}

// Card is a GPU or a MIG instance. It is not safe for concurrent use.
type Card struct {
	session *Session
	handle  nvml.Device
	index   int
	parent  *Card
	// fatal is the first answer that showed the whole card to be unusable.
	fatal error
	// nvlinkNumbers lists the links that exist. It is nil until one has been found.
	nvlinkNumbers    []int
	chipToChip       api.Optional[bool]
	hasOldFabricCall bool
	// What has been found unsupported: fields, and a bit for each kind of nvmlDeviceGetNvLinkErrorCounter.
	unsupportedFields   map[fieldKey]bool
	unsupportedCounters uint8
	// nvlinkKinds is nil until the generation of the links' counters is known.
	nvlinkKinds []errorKind
	linkCache   linkCache
}

// Card opens the GPU with the given index.
func (s *Session) Card(index int) (*Card, error) {
	handle, err := ask(s, index, "nvmlDeviceGetHandleByIndex_v2", func() (nvml.Device, nvml.Return) {
		return nvml.DeviceGetHandleByIndex(index)
	})
	if err != nil {
		return nil, handleError(err)
	}
	return &Card{session: s, handle: handle, index: index}, nil
}

// Find opens the GPU or MIG instance with the given UUID.
func (s *Session) Find(uuid api.UUID) (*Card, error) {
	handle, err := ask(s, WholeNode, "nvmlDeviceGetHandleByUUID", func() (nvml.Device, nvml.Return) {
		return nvml.DeviceGetHandleByUUID(string(uuid))
	})
	if err != nil {
		return nil, err
	}
	card := &Card{session: s, handle: handle, index: WholeNode}
	if strings.HasPrefix(string(uuid), "MIG-") {
		parent, err := get(card, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle", handle.GetDeviceHandleFromMigDeviceHandle)
		if err != nil {
			return nil, err
		}
		card.parent = &Card{session: s, handle: parent, index: WholeNode}
	}
	whole := card.whole()
	whole.index, err = get(whole, "nvmlDeviceGetIndex", whole.handle.GetIndex)
	if err != nil {
		return nil, err
	}
	card.index = whole.index
	return card, nil
}

// Instances opens the card's MIG instances, if it has any.
func (c *Card) Instances() []*Card {
	if mode, _ := c.migMode(); mode[0] != nvml.DEVICE_MIG_ENABLE {
		return nil
	}
	slots, _ := get(c, "nvmlDeviceGetMaxMigDeviceCount", c.handle.GetMaxMigDeviceCount)
	var instances []*Card
	for slot := range slots {
		handle, err := get(c, "nvmlDeviceGetMigDeviceHandleByIndex", func() (nvml.Device, nvml.Return) {
			return c.handle.GetMigDeviceHandleByIndex(slot)
		})
		if err == nil {
			instances = append(instances, &Card{session: c.session, handle: handle, index: c.index, parent: c})
		}
	}
	return instances
}

// Err returns the error that showed the card to be lost or in need of a reset, if any call has.
func (c *Card) Err() error {
	return c.whole().fatal
}

// whole returns the physical card.
func (c *Card) whole() *Card {
	if c.parent != nil {
		return c.parent
	}
	return c
}

// ofNode makes, on a card's behalf, a call that is about no card. If that hangs, the card is not to blame.
func ofNode[T any](c *Card, symbol string, f func() (T, nvml.Return)) (value T, err error) {
	if c.session == nil {
		return value, c.Err()
	}
	return ask(c.session, WholeNode, symbol, f)
}

// get reads one value. A card that is lost is asked nothing more.
func get[T any](c *Card, symbol string, f func() (T, nvml.Return)) (value T, err error) {
	err = c.Err()
	if err == nil {
		value, err = ask(c.session, c.index, symbol, f)
	}
	if err != nil {
		if isFatal(err) {
			c.whole().fatal = err
		}
		var none T
		return none, err
	}
	return value, nil
}

// do is get for a call that gives no value.
func do(c *Card, symbol string, f func() nvml.Return) error {
	_, err := get(c, symbol, func() (struct{}, nvml.Return) { return struct{}{}, f() })
	return err
}

// handleOf returns the C pointer inside one of go-nvml's handles, for a call that goes around go-nvml.
func handleOf(handle any) uintptr {
	return reflect.ValueOf(handle).Field(0).Pointer()
}
