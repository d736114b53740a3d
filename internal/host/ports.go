package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gpud/gpud/api"
)

// The kinds of port.
const (
	InfiniBand = "infiniband"
	RoCE       = "roce"
	EFA        = "efa"
)

// PortCounters lists the files that are read of a kind of port. Those under "net" are of its interface.
func PortCounters(kind string) []string {
	switch kind {
	case EFA:
		return []string{
			"hw_counters/rx_drops", "hw_counters/rdma_read_wr_err", "hw_counters/rdma_write_wr_err",
			"hw_counters/retrans_timeout_events", "hw_counters/impaired_remote_conn_events", "hw_counters/unresponsive_remote_events",
		}
	case RoCE:
		return []string{
			"net/carrier_down_count", "net/statistics/rx_crc_errors", "counters/link_downed", "counters/port_rcv_errors",
			"hw_counters/roce_slow_restart", "hw_counters/local_ack_timeout_err",
		}
	}
	return []string{
		"counters/link_downed", "counters/link_error_recovery", "counters/symbol_error", "counters/port_rcv_errors",
		"counters/local_link_integrity_errors", "counters/excessive_buffer_overrun_errors", "counters/port_xmit_discards",
		"hw_counters/local_ack_timeout_err",
	}
}

// An adapterReader belongs to the goroutine that reads it, until done is closed.
type adapterReader struct {
	Adapter
	started time.Time
	done    chan struct{}

	model      string
	known      map[string]*portReader
	ports      []NetworkPort
	unread     int
	notWatched []string
}

type portReader struct {
	NetworkPort
	dir, netDir string
	// stateText is what the file "state" last held, and stateErr why it could not be read.
	stateText string
	stateErr  error
	// failed holds the counters that are not read again: on some functions each try writes to the kernel log.
	failed map[string]error
}

func newAdapterReader(a Adapter) *adapterReader {
	return &adapterReader{Adapter: a, known: map[string]*portReader{}}
}

func (r *adapterReader) read(ignored Ignored, detail PortDetail) {
	r.ports = nil
	r.unread = 0
	r.notWatched = nil
	numbers := list(Path(adapterClass, r.Name, "ports"))
	if numbers == nil {
		r.unread++
		r.notWatched = append(r.notWatched, fmt.Sprintf("network adapter %s: sysfs lists no port of it", r.Name))
	}
	for _, number := range numbers {
		name := r.Name + "/" + number
		if ignored.Has(name) {
			r.notWatched = append(r.notWatched, fmt.Sprintf("network port %s: ignore_devices names it", name))
			continue
		}
		p := r.known[number]
		if p == nil {
			p = r.newPort(number)
			r.known[number] = p
		}
		if p.stateErr == nil || detail == WithCounters {
			p.stateErr = r.readState(p, detail == WithCounters)
		}
		if p.stateErr != nil {
			r.unread++
			r.notWatched = append(r.notWatched, fmt.Sprintf("network port %s: %v", name, p.stateErr))
			continue
		}
		if detail == WithCounters && !r.Virtual {
			p.readCounters()
		}
		r.ports = append(r.ports, p.NetworkPort)
		r.notWatched = append(r.notWatched, p.gaps()...)
	}
}

func (r *adapterReader) newPort(number string) *portReader {
	p := &portReader{dir: Path(adapterClass, r.Name, "ports", number), failed: map[string]error{}}
	p.NetworkPort = NetworkPort{
		NetworkPort: api.NetworkPort{Name: r.Name + "/" + number, PCI: r.PCI, Virtual: r.Virtual},
		ID:          r.ID() + "/" + number,
	}
	return p
}

// describe reads what changes seldom or never.
func (r *adapterReader) describe(p *portReader) {
	const amazon = "0x1d0f"
	switch layer := read(p.dir + "/link_layer"); {
	case layer == "Ethernet":
		p.Kind = RoCE
	case layer != "InfiniBand" && read(r.dir()+"/vendor") == amazon:
		p.Kind = EFA
	default:
		p.Kind = InfiniBand
	}
	if r.model == "" {
		r.model = read(Path(adapterClass, r.Name, "board_id"))
	}
	p.Model = r.model
	p.netDir = ""
	// Of several interfaces, none is known to be this port's.
	if names := list(r.dir() + "/net"); len(names) == 1 {
		p.netDir = filepath.Join(r.dir(), "net", names[0])
	}
}

func (r *adapterReader) readState(p *portReader, mustReadAll bool) error {
	text, err := readValue(p.dir + "/state")
	if err != nil {
		return err
	}
	_, state, _ := strings.Cut(text, ": ")
	if !slices.Contains([]string{"NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"}, state) {
		return fmt.Errorf("its state is %.40q, which gpud does not know", text)
	}
	// EFA's driver says ACTIVE whatever happens, so its interface is asked each time.
	if text == p.stateText && !mustReadAll && (p.Kind != EFA || p.netDir == "") {
		return nil
	}
	r.describe(p)
	p.stateText = text
	p.State = state
	p.Active = strings.HasPrefix(state, "ACTIVE")
	p.BitsPerSecond = 0
	switch {
	case !p.Active:
		if _, physical, ok := strings.Cut(read(p.dir+"/phys_state"), ": "); ok {
			p.State += fmt.Sprintf(", %.40s", physical)
		}
	case p.Kind == EFA && p.netDir != "" && read(p.netDir+"/carrier") == "0":
		p.Active = false
		p.State = "without a carrier"
	default:
		p.BitsPerSecond = parseRate(read(p.dir + "/rate"))
	}
	return nil
}

// parseRate reads "400 Gb/sec (4X NDR)". It gives 0 for anything else.
func parseRate(text string) (bitsPerSecond float64) {
	number, _, found := strings.Cut(text, " Gb/sec")
	gigabits, err := strconv.ParseFloat(number, 64)
	if found && err == nil && gigabits > 0 && gigabits < 1e6 {
		return gigabits * 1e9
	}
	return 0
}

func (p *portReader) readCounters() {
	counters := map[string]uint64{}
	var absent []string
	for _, file := range PortCounters(p.Kind) {
		name := filepath.Base(file)
		path := filepath.Join(p.dir, file)
		if rest, ok := strings.CutPrefix(file, "net/"); ok {
			if p.netDir == "" {
				absent = append(absent, name)
				continue
			}
			path = filepath.Join(p.netDir, rest)
		}
		if p.failed[name] != nil {
			continue
		}
		value, err := readNumber(path)
		switch {
		case err == nil:
			counters[name] = value
		case errors.Is(err, fs.ErrNotExist):
			absent = append(absent, name)
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			// The adapter was not asked.
		default:
			p.failed[name] = err
		}
	}
	p.Counters = counters
	p.absent = absent
	p.Counted = time.Now()
}

func (p *portReader) gaps() (lines []string) {
	if p.Active && p.BitsPerSecond == 0 {
		lines = append(lines, fmt.Sprintf("the speed of network port %s: its rate cannot be read", p.Name))
	}
	var failed []string
	for name := range p.failed {
		failed = append(failed, name)
	}
	slices.Sort(failed)
	if failed != nil {
		lines = append(lines, fmt.Sprintf("%s of network port %s: %v", strings.Join(failed, ", "), p.Name, p.failed[failed[0]]))
	}
	return lines
}

// readValue names the file in its error, without the long path.
func readValue(path string) (string, error) {
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("cannot read %s: %w", filepath.Base(path), pathErr.Err)
	}
	return strings.TrimSpace(string(data)), err
}

func readNumber(path string) (uint64, error) {
	text, err := readValue(path)
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s holds %.40q, which is not a count", filepath.Base(path), text)
	}
	return value, nil
}
