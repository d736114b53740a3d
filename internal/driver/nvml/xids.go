package nvml

import (
	"fmt"
	"math"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// An XidListener receives Xids from NVML, which unlike the kernel log needs no privilege.
// Add every card first. After that, one goroutine may call Next while others read the cards.
type XidListener struct {
	session *Session
	set     nvml.EventSet
	cards   map[nvml.Device]api.Card
	indices []int
}

// NewXidListener returns a listener to no card. Only the end of the process frees it.
func NewXidListener(s *Session) *XidListener {
	return &XidListener{session: s, cards: map[nvml.Device]api.Card{}}
}

// Add listens to a card from now on.
func (l *XidListener) Add(c *Card, id api.Identity) error {
	if _, ok := l.session.library.Lookup("nvmlEventSetWait_v2"); !ok {
		return Error(nvml.ERROR_FUNCTION_NOT_FOUND)
	}
	if l.set == nil {
		set, err := ask(l.session, c.index, "nvmlEventSetCreate", nvml.EventSetCreate)
		if err != nil {
			return err
		}
		l.set = set
	}
	err := do(c, "nvmlDeviceRegisterEvents", func() nvml.Return { return c.handle.RegisterEvents(nvml.EventTypeXidCriticalError, l.set) })
	if err == nil {
		l.cards[c.handle] = identity.CardOf(id)
		l.indices = append(l.indices, c.index)
	}
	return err
}

// Indices lists the cards that were added.
func (l *XidListener) Indices() []int {
	return l.indices
}

// Next waits for an Xid. It returns nil and no error if none came within the limit.
func (l *XidListener) Next(limit time.Duration) (*api.Event, error) {
	// The session's watcher is not told of this call: a long wait is no hang.
	data, code := l.set.Wait(uint32(limit.Milliseconds()))
	if code == nvml.ERROR_TIMEOUT {
		return nil, nil
	}
	if code != nvml.SUCCESS {
		return nil, Error(code)
	}
	if data.EventType != nvml.EventTypeXidCriticalError {
		return nil, nil
	}
	instance := func(id uint32) api.Optional[int] {
		if id == math.MaxUint32 {
			return api.Optional[int]{}
		}
		return api.Some(int(id))
	}
	now := api.Some(time.Now().UTC())
	return &api.Event{
		Kind: api.EventXid, Xid: api.Some(int(data.EventData)), Card: l.cards[data.Device], Count: 1, FirstSeen: now, LastSeen: now,
		GPUInstanceID: instance(data.GpuInstanceId), ComputeInstanceID: instance(data.ComputeInstanceId),
		Message: fmt.Sprintf("NVML reported Xid %d", data.EventData),
	}, nil
}
