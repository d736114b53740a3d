package cuda

import (
	"errors"
	"fmt"
)

// Errors that come before the driver has a say.
var (
	ErrNoLibrary  = errors.New("the CUDA driver library cannot be loaded")
	ErrNoFunction = errors.New("this CUDA driver lacks the function")
)

// ErrInitUnknown is error 999 from cuInit, where it has other causes than from any later call.
var ErrInitUnknown error = initError{Unknown}

type initError struct{ result Result }

func (e initError) Error() string { return "cuInit: " + e.result.Error() }
func (e initError) Unwrap() error { return e.result }

// Result is an error code of the CUDA driver.
type Result int

// The codes that gpud tells apart.
const (
	InvalidValue           Result = 1
	OutOfMemory            Result = 2
	StubLibrary            Result = 34
	DeviceUnavailable      Result = 46
	NoDevice               Result = 100
	InvalidImage           Result = 200
	InvalidContext         Result = 201
	NoBinaryForGPU         Result = 209
	ECCUncorrectable       Result = 214
	InvalidPTX             Result = 218
	NVLinkUncorrectable    Result = 220
	JITCompilerNotFound    Result = 221
	UnsupportedPTXVersion  Result = 222
	JITCompilationDisabled Result = 223
	NotFound               Result = 500
	SystemNotReady         Result = 802
	SystemDriverMismatch   Result = 803
	CompatNotSupported     Result = 804
	Unknown                Result = 999
)

// The names are kept here, since asking a broken driver for them may fail too.
var resultNames = map[Result]string{
	1: "INVALID_VALUE", 2: "OUT_OF_MEMORY", 3: "NOT_INITIALIZED", 4: "DEINITIALIZED", 34: "STUB_LIBRARY",
	46: "DEVICE_UNAVAILABLE", 100: "NO_DEVICE", 101: "INVALID_DEVICE", 102: "DEVICE_NOT_LICENSED",
	200: "INVALID_IMAGE", 201: "INVALID_CONTEXT", 209: "NO_BINARY_FOR_GPU", 214: "ECC_UNCORRECTABLE",
	217: "PEER_ACCESS_UNSUPPORTED", 218: "INVALID_PTX", 220: "NVLINK_UNCORRECTABLE",
	221: "JIT_COMPILER_NOT_FOUND", 222: "UNSUPPORTED_PTX_VERSION", 223: "JIT_COMPILATION_DISABLED",
	226: "CONTAINED", 304: "OPERATING_SYSTEM", 400: "INVALID_HANDLE", 500: "NOT_FOUND", 600: "NOT_READY",
	700: "ILLEGAL_ADDRESS", 701: "LAUNCH_OUT_OF_RESOURCES", 702: "LAUNCH_TIMEOUT",
	704: "PEER_ACCESS_ALREADY_ENABLED", 709: "CONTEXT_IS_DESTROYED", 711: "TOO_MANY_PEERS",
	714: "HARDWARE_STACK_ERROR", 715: "ILLEGAL_INSTRUCTION", 716: "MISALIGNED_ADDRESS",
	717: "INVALID_ADDRESS_SPACE", 718: "INVALID_PC", 719: "LAUNCH_FAILED", 800: "NOT_PERMITTED",
	801: "NOT_SUPPORTED", 802: "SYSTEM_NOT_READY", 803: "SYSTEM_DRIVER_MISMATCH",
	804: "COMPAT_NOT_SUPPORTED_ON_DEVICE", 805: "MPS_CONNECTION_FAILED", 806: "MPS_RPC_FAILURE",
	807: "MPS_SERVER_NOT_READY", 808: "MPS_MAX_CLIENTS_REACHED", 809: "MPS_MAX_CONNECTIONS_REACHED",
	810: "MPS_CLIENT_TERMINATED", 909: "TIMEOUT", 911: "EXTERNAL_DEVICE", 999: "UNKNOWN",
}

func (r Result) Error() string {
	if name, ok := resultNames[r]; ok {
		return fmt.Sprintf("CUDA_ERROR_%s (%d)", name, int(r))
	}
	return fmt.Sprintf("CUDA error %d", int(r))
}
