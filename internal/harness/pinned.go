package harness

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/format"
)

// PinNear allocates from the socket of these CPUs, since a copy from another is slower.
// isFar says that this process may run on none of them.
func PinNear(cpus []int, bytes int) (memory cuda.Pinned, isFar bool, err error) {
	var allowed, near unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) == nil {
		for _, cpu := range cpus {
			if allowed.IsSet(cpu) {
				near.Set(cpu)
			}
		}
		isFar = len(cpus) > 0 && near.Count() == 0
	}
	if near.Count() > 0 && unix.SchedSetaffinity(0, &near) == nil {
		defer func() { _ = unix.SchedSetaffinity(0, &allowed) }() // it was allowed a moment ago
	}
	memory, err = cuda.AllocPinned(bytes)
	if errors.Is(err, cuda.OutOfMemory) {
		err = &api.Problem{Code: api.ReasonNoMemory, Message: fmt.Sprintf(
			"cannot pin %s of host memory (%v). Free some, or raise the job's memory limit.", format.Bytes(bytes), err)}
	}
	return memory, isFar, err
}
