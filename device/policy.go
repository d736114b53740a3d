package device

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

// DataType is the element type of a matrix product.
type DataType string

// The data types that a [MathPolicy] knows.
const (
	Float64  DataType = "float64"
	Float32  DataType = "float32"
	Float16  DataType = "float16"
	BFloat16 DataType = "bfloat16"
	FP8      DataType = "fp8"
	Int8     DataType = "int8"
)

// MathPolicy says when a program may use tensor cores, as MXNet's settings do.
// gpud's own checks test the tensor cores whatever it says.
type MathPolicy struct {
	// AllowTensorCores is MXNET_CUDA_ALLOW_TENSOR_CORE, by default true.
	AllowTensorCores bool
	// AllowConversion lets float32 be converted down, at a loss of precision. It is
	// MXNET_CUDA_TENSOR_OP_MATH_ALLOW_CONVERSION, by default false.
	AllowConversion bool
}

// MathPolicyFromEnv reads the policy from the environment. An empty variable counts as unset.
func MathPolicyFromEnv() (MathPolicy, error) {
	tensorCores, err := boolFromEnv("MXNET_CUDA_ALLOW_TENSOR_CORE", true)
	if err != nil {
		return MathPolicy{}, err
	}
	conversion, err := boolFromEnv("MXNET_CUDA_TENSOR_OP_MATH_ALLOW_CONVERSION", false)
	if err != nil {
		return MathPolicy{}, err
	}
	return MathPolicy{tensorCores, conversion}, nil
}

func boolFromEnv(name string, unset bool) (bool, error) {
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return unset, nil
	}
	value, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		return false, fmt.Errorf("%s is %q: set it to 1, 0, true or false", name, text)
	}
	return value, nil
}

// UseTensorCores reports whether a product of this type may run on the GPU's tensor cores.
func (p MathPolicy) UseTensorCores(gpu api.GPU, t DataType) bool {
	if !p.AllowTensorCores || !gpu.TensorCores.Value {
		return false
	}
	switch t {
	case Float16:
		return true
	case Float32:
		return p.AllowConversion
	case BFloat16:
		return gpu.BFloat16.Value
	case FP8:
		return gpu.FP8.Value
	case Int8:
		return gpu.SMArch.Value >= 72
	case Float64:
		return gpu.SMArch.Value >= 80
	default:
		return false
	}
}
