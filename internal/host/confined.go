package host

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Confined reports whether this process is in a container or a job, and so may
// have been given only some of the machine's GPUs.
func Confined() bool {
	devices, _ := filepath.Glob(Path("dev/nvidia[0-9]*"))
	return inJob() || inContainer() || slices.ContainsFunc(devices, isClosed)
}

func inJob() bool {
	// Slurm's prolog and epilog know the job's id, but run outside it.
	if strings.HasSuffix(os.Getenv("SLURM_SCRIPT_CONTEXT"), "_slurmd") {
		return false
	}
	return anySet("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID")
}

func inContainer() bool {
	for _, marker := range []string{".dockerenv", "run/.containerenv", "run/systemd/container", ".singularity.d"} {
		if _, err := os.Stat(Path(marker)); err == nil {
			return true
		}
	}
	// A container that is given the host's root is there to watch the whole node.
	return Path() == "/" && (anySet("container", "KUBERNETES_SERVICE_HOST", "NVIDIA_VISIBLE_DEVICES") || !SeesHostProcesses())
}

func anySet(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return os.Getenv(name) != "" })
}

// LockedOut reports whether the driver's control device is closed to this process,
// as when systemd has dropped a container's device rules.
func LockedOut() bool {
	return isClosed(Path("dev/nvidiactl"))
}

// isClosed asks the kernel and not the driver, in which an open could hang.
func isClosed(device string) bool {
	const readAndWrite = 6
	return errors.Is(syscall.Access(device, readAndWrite), os.ErrPermission)
}
