package cublas

import "fmt"

// Status is a cublasStatus_t.
type Status int

const (
	notSupported Status = 15
	// noFunction is gpud's own, for a call that could not be made.
	noFunction Status = -1
)

var statusNames = map[Status]string{
	1: "NOT_INITIALIZED", 3: "ALLOC_FAILED", 7: "INVALID_VALUE", 8: "ARCH_MISMATCH", 11: "MAPPING_ERROR",
	13: "EXECUTION_FAILED", 14: "INTERNAL_ERROR", 15: "NOT_SUPPORTED", 16: "LICENSE_ERROR",
}

func (s Status) String() string {
	if s == noFunction {
		return "the library lacks this function"
	}
	if name, ok := statusNames[s]; ok {
		return fmt.Sprintf("CUBLAS_STATUS_%s (%d)", name, int(s))
	}
	return fmt.Sprintf("cuBLAS status %d", int(s))
}

// Error is a call that the library refused or failed. It says nothing of the card.
type Error struct {
	Call   string
	Status Status
}

func (e *Error) Error() string {
	return e.Call + ": " + e.Status.String()
}
