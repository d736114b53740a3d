// Package device describes and selects the NVIDIA GPUs of this machine.
//
// Importing it opens nothing, but its functions call the driver in the caller's
// own process. On a failing GPU such a call can block for good or crash, and after
// some CUDA errors the process can never use a GPU again. A program that must
// outlive that should ask the daemon instead, through package client.
//
// Errors from the driver keep their code. Test for one with [errors.Is], against
// a [CUDAError] or one of go-nvml's Return values.
package device

import "github.com/gpud/gpud/internal/driver/cuda"

// CUDAError is a result code of the CUDA driver API: CUDAError(2) is out of memory.
type CUDAError = cuda.Result
