package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gpud/gpud/api"
)

// Needs is what a job asks for. The zero value asks for any one GPU.
type Needs struct {
	// Count is the number of GPUs. Zero means one.
	Count int
	// MinFreeBytes is the memory that must be free on each.
	MinFreeBytes uint64
	// MinSMArch is the lowest compute capability, as major × 10 + minor.
	MinSMArch int
	// Features are named as by "gpud select --require", such as "bf16".
	Features []string
}

// Select returns what "gpud select" would print in this process's place: the best connected set of
// healthy, free, whole GPUs that meet the needs, among those that CUDA_VISIBLE_DEVICES and the
// job's or container's devices allow. It reserves nothing.
//
// If there are too few, the error's code is [api.ReasonBusy] where waiting could help, and
// [api.ReasonNoFit] where it could not. It waits 30 s for self-tests, and then gives [api.ReasonUnderTest].
func (c *Client) Select(ctx context.Context, needs Needs) (api.Selection, error) {
	const patience, pause = 30 * time.Second, 250 * time.Millisecond
	path := "/v1/selection?" + selectionQuery(needs).Encode()
	for started := time.Now(); ; {
		selection, err := call[api.Selection](ctx, c, http.MethodGet, path, nil)
		if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Code != api.ReasonUnderTest || time.Since(started) > patience {
			return selection, err
		}
		select {
		case <-ctx.Done():
			return selection, err
		case <-time.After(pause):
		}
	}
}

func selectionQuery(needs Needs) url.Values {
	query := url.Values{
		"count": {fmt.Sprint(needs.Count)}, "min_free_bytes": {fmt.Sprint(needs.MinFreeBytes)},
		"min_sm_arch": {fmt.Sprint(needs.MinSMArch)}, "require": needs.Features,
	}
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "GPUD_LEASE"} {
		if value, isSet := os.LookupEnv(name); isSet {
			query.Set(strings.ToLower(name), value)
		}
	}
	// A process with no device at all chooses for others, as a scheduler's agent does.
	if devices, _ := filepath.Glob(os.Getenv("GPUD_HOST_ROOT") + "/dev/nvidia[0-9]*"); devices != nil {
		query.Set("minor_numbers", strings.Join(minorsOpenAmong(devices), ","))
	}
	return query
}

// minorsOpenAmong asks the kernel and not the driver, in which an open could hang.
func minorsOpenAmong(devices []string) (minors []string) {
	const readAndWrite = 6
	for _, path := range devices {
		minor := strings.TrimPrefix(filepath.Base(path), "nvidia")
		if strings.Trim(minor, "0123456789") == "" && syscall.Access(path, readAndWrite) == nil {
			minors = append(minors, minor)
		}
	}
	return minors
}
