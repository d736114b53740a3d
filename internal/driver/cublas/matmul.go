package cublas

import (
	"cmp"
	"errors"
	"math"
	"unsafe"

	"github.com/gpud/gpud/internal/driver/cuda"
)

// Type is a cudaDataType_t.
type Type uint32

// The element types.
const (
	Float32  Type = 0
	Float64  Type = 1
	Float16  Type = 2
	Int8     Type = 3
	Int32    Type = 10
	BFloat16 Type = 14
	E4M3     Type = 28
	E5M2     Type = 29
)

// Compute is a cublasComputeType_t.
type Compute uint32

// The ways to multiply and accumulate.
const (
	ComputeFloat32 Compute = 68
	ComputeFloat64 Compute = 70
	ComputeInt32   Compute = 72
	ComputeTF32    Compute = 77
)

// Product describes D = AᵀB, the one arrangement that int8 and FP8 allow on every card.
// A holds Rows vectors of Depth elements, and B holds Columns of them. D lies column by column.
type Product struct {
	// D is Float32, Float64 or Int32.
	A, B, D              Type
	Compute              Compute
	Rows, Columns, Depth int
	// Workspace is device memory for the library's own use.
	Workspace      cuda.Ptr
	WorkspaceBytes int
}

// heuristicResult is a cublasLtMatmulHeuristicResult_t.
type heuristicResult struct {
	algorithm      [8]uint64
	workspaceBytes uint64
	state          int32
	waves          float32
	_              [4]int32
}

// Matmul is a product with the kernel that the library chose for it.
type Matmul struct {
	h       *Handle
	product Product

	operation, preference uintptr
	a, b, d               uintptr // layouts
	chosen                heuristicResult
}

// Plan asks the library's heuristic for a kernel. The caller closes the result.
func (h *Handle) Plan(p Product) (*Matmul, error) {
	m := &Matmul{h: h, product: p}
	for _, step := range []func() error{m.describeOperation, m.describeMatrices, m.describePreference, m.choose} {
		if err := step(); err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	return m, nil
}

func (m *Matmul) describeOperation() error {
	const transposeA = 3 // CUBLASLT_MATMUL_DESC_TRANSA
	err := m.h.call("cublasLtMatmulDescCreate", uintptr(unsafe.Pointer(&m.operation)), uintptr(m.product.Compute), uintptr(m.product.D))
	if err != nil {
		return err
	}
	transposed := int32(1) // CUBLAS_OP_T
	return m.h.call("cublasLtMatmulDescSetAttribute", m.operation, transposeA, uintptr(unsafe.Pointer(&transposed)), unsafe.Sizeof(transposed))
}

func (m *Matmul) describeMatrices() error {
	layout := func(handle *uintptr, t Type, rows, columns int) error {
		return m.h.call("cublasLtMatrixLayoutCreate", uintptr(unsafe.Pointer(handle)), uintptr(t), uintptr(rows), uintptr(columns), uintptr(rows))
	}
	p := m.product
	return cmp.Or(layout(&m.a, p.A, p.Depth, p.Rows), layout(&m.b, p.B, p.Depth, p.Columns), layout(&m.d, p.D, p.Rows, p.Columns))
}

func (m *Matmul) describePreference() error {
	const (
		maxWorkspace     = 1 // CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
		reductionSchemes = 3 // CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK
		set              = "cublasLtMatmulPreferenceSetAttribute"
	)
	if err := m.h.call("cublasLtMatmulPreferenceCreate", uintptr(unsafe.Pointer(&m.preference))); err != nil {
		return err
	}
	bytes := uint64(m.product.WorkspaceBytes)
	// If a sum is split, a second pass adds its parts: in a fixed order, and at full precision.
	schemes := uint32(2) // CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
	return cmp.Or(
		m.h.call(set, m.preference, maxWorkspace, uintptr(unsafe.Pointer(&bytes)), unsafe.Sizeof(bytes)),
		m.h.call(set, m.preference, reductionSchemes, uintptr(unsafe.Pointer(&schemes)), unsafe.Sizeof(schemes)),
	)
}

func (m *Matmul) choose() error {
	const name = "cublasLtMatmulAlgoGetHeuristic"
	var found int32
	err := m.h.call(name, m.h.handle, m.operation, m.a, m.b, m.d, m.d, m.preference,
		1, uintptr(unsafe.Pointer(&m.chosen)), uintptr(unsafe.Pointer(&found)))
	switch {
	case err != nil:
		return err
	case found == 0:
		return &Error{name, notSupported}
	case m.chosen.state != 0:
		return &Error{name, Status(m.chosen.state)}
	}
	return nil
}

// Start queues the product, which replaces what d holds or is added to it. The
// addresses must be aligned to 256 bytes.
func (m *Matmul) Start(d, a, b cuda.Ptr, add bool) error {
	// The scalars have D's type. On a little-endian host a narrow one fits in the same word.
	var alpha, beta uint64
	switch m.product.D {
	case Float64:
		alpha = math.Float64bits(1)
	case Int32:
		alpha = 1
	default:
		alpha = uint64(math.Float32bits(1))
	}
	if add {
		beta = alpha
	}
	return m.h.call("cublasLtMatmul", m.h.handle, m.operation,
		uintptr(unsafe.Pointer(&alpha)), uintptr(a), m.a, uintptr(b), m.b,
		uintptr(unsafe.Pointer(&beta)), uintptr(d), m.d, uintptr(d), m.d,
		uintptr(unsafe.Pointer(&m.chosen.algorithm)), uintptr(m.product.Workspace), uintptr(m.product.WorkspaceBytes), 0)
}

// Close releases the descriptors.
func (m *Matmul) Close() error {
	destroy := func(name string, handle uintptr) error {
		if handle == 0 {
			return nil
		}
		return m.h.call(name, handle)
	}
	return cmp.Or(
		destroy("cublasLtMatmulPreferenceDestroy", m.preference),
		destroy("cublasLtMatrixLayoutDestroy", m.a),
		destroy("cublasLtMatrixLayoutDestroy", m.b),
		destroy("cublasLtMatrixLayoutDestroy", m.d),
		destroy("cublasLtMatmulDescDestroy", m.operation),
	)
}
