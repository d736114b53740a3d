// Package host reads the machine's /proc and /sys. Where they do not say, its
// functions return a zero value, which raises no finding.
package host

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Path places a path under GPUD_HOST_ROOT, where a container finds the host's files.
func Path(elements ...string) string {
	return filepath.Join(append([]string{cmp.Or(os.Getenv("GPUD_HOST_ROOT"), "/")}, elements...)...)
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

func firstGroup(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// ModuleVersion returns the version of the loaded NVIDIA kernel module.
func ModuleVersion() string {
	return firstGroup(`NVRM version:.*?\s(\d+\.\d+(?:\.\d+)?)\s`, read(Path("proc/driver/nvidia/version")))
}

// LoadedLibraryVersion returns the version of the driver library in this process.
func LoadedLibraryVersion() string {
	return firstGroup(`lib(?:nvidia-ml|cuda)\.so\.(\d+\.\d+(?:\.\d+)?)`, read("/proc/self/maps"))
}

// JustBooted reports whether the driver's services may still be starting.
func JustBooted() bool {
	uptime := Uptime()
	return uptime > 0 && uptime < StartupGrace
}

// StartupGrace is how long the driver's services may take to start.
const StartupGrace = 5 * time.Minute

// Uptime returns how long ago the machine booted.
func Uptime() time.Duration {
	text, _, _ := strings.Cut(read(Path("proc/uptime")), " ")
	uptime, _ := time.ParseDuration(text + "s")
	return max(0, uptime)
}

// BootID returns a text that differs from one boot to the next.
func BootID() string {
	return read(Path("proc/sys/kernel/random/boot_id"))
}

// NUMANode returns the node that a PCI device is attached to.
func NUMANode(address string) (node int, ok bool) {
	if address == "" {
		return 0, false
	}
	node, err := strconv.Atoi(read(Path("sys/bus/pci/devices", address, "numa_node")))
	return node, err == nil && node >= 0
}

// ProcessName names a process that the driver lists. The driver may give the id
// that it has on the host, which inside a container is another process's, or nobody's.
func ProcessName(pid int) string {
	dir := Path("proc", strconv.Itoa(pid))
	if !SeesHostProcesses() && !strings.Contains(read(dir+"/maps"), "/libcuda.so") {
		return ""
	}
	return read(dir + "/comm")
}

// ProcessProgram returns the first word of a process's command line.
func ProcessProgram(pid int) string {
	program, _, _ := strings.Cut(read(Path("proc", strconv.Itoa(pid), "cmdline")), "\x00")
	return program
}

// IsGone reports whether a process that the driver lists is known not to exist. The driver's id
// may be of this namespace or of the host's, so it must be in neither, and all of the host's must show.
func IsGone(pid int) bool {
	if pid <= 0 || !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) || !SeesHostProcesses() {
		return false
	}
	_, initErr := os.Stat(Path("proc/1"))
	_, err := os.Stat(Path("proc", strconv.Itoa(pid)))
	return initErr == nil && errors.Is(err, os.ErrNotExist)
}

// IsStopped reports whether a signal or a debugger has stopped a process of this namespace.
func IsStopped(pid int) bool {
	return firstGroup(`(?m)^State:\s+([Tt])`, read(filepath.Join("/proc", strconv.Itoa(pid), "status"))) != ""
}

// SeesHostProcesses reports whether the pids in the /proc that [Path] gives are the host's.
func SeesHostProcesses() bool {
	const firstNamespace = "pid:[4026531836]" // fixed in the kernel
	return Self.PIDNamespace() == firstNamespace || Path() != "/"
}
