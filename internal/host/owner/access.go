package owner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// accessFreshFor spares each request the list of mounts, which is long on a node with many containers.
const accessFreshFor = time.Second

// access is what the host lets its users see of each other. The zero value, for a host that could not be read, hides all.
type access struct {
	root string
	read time.Time
	// procKnown is set if procOptions has those of each mount at /proc that users may have.
	procKnown   bool
	procOptions []string
	// logDirs has each of the kubelet's directories that exists, followed by those above it.
	logsKnown bool
	logDirs   [][]fs.FileInfo
}

var (
	latestAccess  atomic.Pointer[access]
	accessLookups lookups
)

func currentAccess() access {
	isFresh := func(a *access) bool {
		return a != nil && a.root == host.Path() && time.Since(a.read).Abs() < accessFreshFor
	}
	if a := latestAccess.Load(); isFresh(a) {
		return *a
	}
	accessLookups.run(func() { latestAccess.Store(readAccess()) })
	if a := latestAccess.Load(); a != nil {
		return *a
	}
	return access{}
}

func readAccess() *access {
	a := &access{root: host.Path(), read: time.Now(), procKnown: true, logsKnown: true}
	// A service may have a /proc of its own, so the first process's is the one that users have. Where
	// that process is hidden, this one's own mount says why.
	for _, path := range []string{"proc/1/mountinfo", "proc/self/mountinfo"} {
		mounts, err := os.ReadFile(host.Path(path))
		a.procKnown = a.procKnown && (err == nil || errors.Is(err, fs.ErrNotExist))
		a.procOptions = append(a.procOptions, procOptionsIn(string(mounts)))
	}
	for _, dir := range []string{containerLogs, podLogs} {
		switch path, err := statUpwards(dir); {
		case err == nil:
			a.logDirs = append(a.logDirs, path)
		case !errors.Is(err, fs.ErrNotExist):
			a.logsKnown = false
		}
	}
	return a
}

// procOptionsIn returns those of the last mount at /proc.
func procOptionsIn(mountinfo string) (options string) {
	const mountPoint = 4
	for line := range strings.Lines(mountinfo) {
		if !strings.Contains(line, " - proc ") {
			continue
		}
		if fields := strings.Fields(line); len(fields) > mountPoint && fields[mountPoint] == "/proc" {
			options = fields[len(fields)-1]
		}
	}
	return options
}

func statUpwards(dir string) (path []fs.FileInfo, err error) {
	for ; dir != "."; dir = filepath.Dir(dir) {
		info, err := os.Stat(host.Path(dir))
		if err != nil {
			return nil, err
		}
		path = append(path, info)
	}
	return path, nil
}

func (a access) hidesProcesses(groups []uint32) bool {
	return !a.procKnown || slices.ContainsFunc(a.procOptions, func(options string) bool { return hidesPIDs(options, groups) })
}

func hidesPIDs(options string, groups []uint32) bool {
	mode := "off"
	isExempt := false
	for option := range strings.SplitSeq(options, ",") {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "hidepid":
			mode = value
		case "gid":
			gid, err := strconv.ParseUint(value, 10, 32)
			isExempt = err == nil && slices.Contains(groups, uint32(gid))
		}
	}
	if mode == "ptraceable" || mode == "4" {
		return true // this mode exempts no group
	}
	return mode != "off" && mode != "0" && !isExempt
}

// hidesPods is false if either directory is open, since each gives the names away.
func (a access) hidesPods(uid api.Optional[uint32], groups []uint32) bool {
	if slices.ContainsFunc(a.logDirs, func(path []fs.FileInfo) bool { return mayList(path, uid, groups) }) {
		return false
	}
	return !a.logsKnown || a.logDirs != nil
}

// mayList goes by the modes of a directory, and of those above it.
func mayList(path []fs.FileInfo, uid api.Optional[uint32], groups []uint32) bool {
	const read, search = 4, 1
	need := fs.FileMode(read)
	for _, info := range path {
		mode := info.Mode().Perm()
		if stat := info.Sys().(*syscall.Stat_t); uid == api.Some(stat.Uid) {
			mode >>= 6
		} else if slices.Contains(groups, stat.Gid) {
			mode >>= 3
		}
		if mode&need == 0 {
			return false
		}
		need = search
	}
	return true
}
