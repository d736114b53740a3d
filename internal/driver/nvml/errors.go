package nvml

import (
	"errors"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// Error is an NVML return code. It matches its [nvml.Return] under [errors.Is],
// but prints without calling the library, which may lack that function too.
type Error nvml.Return

var errorNames = map[Error]string{
	1: "UNINITIALIZED", 2: "INVALID_ARGUMENT", 3: "NOT_SUPPORTED", 4: "NO_PERMISSION", 6: "NOT_FOUND",
	7: "INSUFFICIENT_SIZE", 8: "INSUFFICIENT_POWER", 9: "DRIVER_NOT_LOADED", 10: "TIMEOUT", 11: "IRQ_ISSUE",
	12: "LIBRARY_NOT_FOUND", 13: "FUNCTION_NOT_FOUND", 14: "CORRUPTED_INFOROM", 15: "GPU_IS_LOST",
	16: "RESET_REQUIRED", 17: "OPERATING_SYSTEM", 18: "LIB_RM_VERSION_MISMATCH", 19: "IN_USE", 20: "MEMORY",
	21: "NO_DATA", 23: "INSUFFICIENT_RESOURCES", 25: "ARGUMENT_VERSION_MISMATCH", 26: "DEPRECATED",
	27: "NOT_READY", 28: "GPU_NOT_FOUND", 29: "INVALID_STATE", 999: "UNKNOWN",
}

func (e Error) Error() string {
	if name, ok := errorNames[e]; ok {
		return fmt.Sprintf("NVML_ERROR_%s (%d)", name, int(e))
	}
	return fmt.Sprintf("NVML error %d", int(e))
}

func (e Error) Unwrap() error {
	return nvml.Return(e)
}

var errUnreachable = errors.New("the driver counts the card but cannot reach it")

// A card that has left the bus fails its lookup with UNKNOWN as often as with GPU_IS_LOST.
func handleError(err error) error {
	if errors.Is(err, nvml.ERROR_UNKNOWN) {
		return fmt.Errorf("%w: %w", err, errUnreachable)
	}
	return err
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

func isFatal(err error) bool {
	return isAny(err, nvml.ERROR_GPU_IS_LOST, nvml.ERROR_RESET_REQUIRED, nvml.ERROR_INSUFFICIENT_POWER)
}

func isUnsupported(err error) bool {
	return err != nil && absenceOf(err) == api.Unsupported
}

// absenceOf says why a reading that failed with err is unavailable.
func absenceOf(err error) api.Absence {
	switch {
	case isAny(err, nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_FUNCTION_NOT_FOUND, nvml.ERROR_ARGUMENT_VERSION_MISMATCH, nvml.ERROR_DEPRECATED):
		return api.Unsupported
	case isAny(err, nvml.ERROR_NO_PERMISSION, nvml.ERROR_OPERATING_SYSTEM):
		return api.Denied
	case errors.Is(err, errPending):
		return api.Pending
	default:
		return api.Failed
	}
}

// reading returns a function that makes an Optional of a getter's two results,
// and notes under key why it is unavailable, if it is.
func reading[T any](unavailable map[string]api.Absence, key string) func(T, error) api.Optional[T] {
	return func(value T, err error) api.Optional[T] {
		if err != nil {
			unavailable[key] = absenceOf(err)
			return api.Optional[T]{}
		}
		delete(unavailable, key)
		return api.Some(value)
	}
}
