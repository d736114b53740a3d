package host

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/awake"
)

// A NetworkPort is a port's state, as last read.
type NetworkPort struct {
	api.NetworkPort
	// ID stays the same when the adapter is renamed.
	ID string
	// State is in the kernel's words, as in "DOWN, Polling".
	State string
	// Counters holds those of [PortCounters] that could be read, at the time Counted.
	Counters map[string]uint64
	Counted  time.Time
	// absent names those that sysfs does not have.
	absent []string
}

// Network is one reading of the ports. Its zero value says that there has been none.
type Network struct {
	Time  time.Time
	Ports []NetworkPort
	// Adapters lists those that exist, whether or not their ports were read.
	Adapters []Adapter
	// Unread counts the ports whose state is not known, and one for each adapter that did not list its own.
	Unread     int
	NotWatched []string
}

// UnreadNetwork stands for a reading that failed as a whole.
func UnreadNetwork(why string) Network {
	return Network{NotWatched: []string{"the network ports: " + why}}
}

// Listed gives the ports as a status or a report lists them.
func (n Network) Listed() (ports []api.NetworkPort) {
	for _, p := range n.Ports {
		ports = append(ports, p.NetworkPort)
	}
	return ports
}

// AnswerLimit is how long an adapter is waited for. A sick one's firmware takes a minute over each read.
const AnswerLimit = time.Second

// PortDetail is how much a [NetworkReader] reads of each port.
type PortDetail int

// The levels of detail. Each file that is read costs a command to the adapter's firmware.
const (
	// StateOnly reads one file of each port, and more only of a port that has changed.
	StateOnly PortDetail = iota
	WithCounters
)

// A NetworkReader reads ports again and again. The zero value is ready, for one goroutine.
type NetworkReader struct {
	adapters map[Adapter]*adapterReader
}

// Read takes at most about [AnswerLimit]. It leaves a thread behind in an adapter that does not answer,
// and reads that adapter no more until the thread returns. A process with such a thread cannot end.
func (r *NetworkReader) Read(adapters []Adapter, ignored Ignored, detail PortDetail) Network {
	n := Network{Time: time.Now(), Adapters: adapters}
	if r.adapters == nil {
		r.adapters = map[Adapter]*adapterReader{}
	}
	maps.DeleteFunc(r.adapters, func(a Adapter, _ *adapterReader) bool { return !slices.Contains(adapters, a) })
	var readers []*adapterReader
	for _, a := range adapters {
		if !a.IsRead() {
			continue
		}
		if r.adapters[a] == nil {
			r.adapters[a] = newAdapterReader(a)
		}
		r.adapters[a].start(ignored, detail)
		readers = append(readers, r.adapters[a])
	}
	for _, reader := range readers {
		if !reader.await() {
			n.NotWatched = append(n.NotWatched, fmt.Sprintf("network adapter %s: it does not answer. See 'dmesg'", reader.Name))
			n.Unread++
			continue
		}
		n.Unread += reader.unread
		n.Ports = append(n.Ports, reader.ports...)
		n.NotWatched = append(n.NotWatched, reader.notWatched...)
	}
	n.NotWatched = slices.Concat(n.NotWatched, absentLines(n.Ports), excludedLines(adapters))
	return n
}

func (r *adapterReader) start(ignored Ignored, detail PortDetail) {
	if r.done != nil && !isClosedChannel(r.done) {
		return
	}
	done := make(chan struct{})
	r.done = done
	r.started = time.Now()
	go func() {
		defer close(done)
		r.read(ignored, detail)
	}()
}

// await reports whether the reading has ended in time.
func (r *adapterReader) await() bool {
	for !isClosedChannel(r.done) {
		left := AnswerLimit - awake.Since(r.started)
		if left <= 0 {
			return false
		}
		select {
		case <-r.done:
		case <-time.After(left):
		}
	}
	return true
}

func isClosedChannel(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// absentLines gives one line to all the active ports that lack the same counters.
func absentLines(ports []NetworkPort) (lines []string) {
	lacking := map[string][]string{}
	for _, p := range ports {
		if p.Active && p.absent != nil {
			counters := strings.Join(p.absent, ", ")
			lacking[counters] = append(lacking[counters], p.Name)
		}
	}
	for _, counters := range slices.Sorted(maps.Keys(lacking)) {
		lines = append(lines, fmt.Sprintf("%s of network port %s: not in sysfs", counters, firstFew(lacking[counters])))
	}
	return lines
}

func firstFew(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func excludedLines(adapters []Adapter) (lines []string) {
	add := func(why string, isMeant func(Adapter) bool) {
		var names []string
		for _, a := range adapters {
			if isMeant(a) {
				names = append(names, cmp.Or(a.Name, a.PCI))
			}
		}
		if names != nil {
			lines = append(lines, "the ports of "+firstFew(names)+": "+why)
		}
	}
	add("ignore_devices names them", func(a Adapter) bool { return a.Excluded == ByIgnoreDevices })
	add("they carry the default route", func(a Adapter) bool { return a.Excluded == AsManagement && a.Name != "" })
	add("they are virtual functions, so only expect_network_ports judges them", func(a Adapter) bool { return a.Virtual && a.IsRead() })
	add("they have no RDMA device here", func(a Adapter) bool { return a.Name == "" && a.Excluded == "" && !a.Virtual })
	return lines
}
