package cuda

import "unsafe"

// TensorMapBytes is the size of a tensor map, which tells the copy engine about a matrix.
const TensorMapBytes = 128

// BFloat16Matrix is stored row by row, without padding.
type BFloat16Matrix struct {
	Data          Ptr
	Rows, Columns int
}

// EncodeMap writes a tensor map whose boxes are 128 bytes wide, and swizzled in shared memory.
func (m BFloat16Matrix) EncodeMap(to []byte, boxRows int) error {
	const bfloat16, rank, noInterleave, swizzle128, promoteTo128, noFill = 9, 2, 0, 3, 2, 0
	sizes := [rank]uint64{uint64(m.Columns), uint64(m.Rows)}
	rowBytes := uint64(2 * m.Columns)
	box := [rank]uint32{64, uint32(boxRows)}
	elementStrides := [rank]uint32{1, 1}

	// The driver wants it aligned. An object that has escaped to the heap does not move.
	room := new([2 * TensorMapBytes]byte)
	aligned := room[-uintptr(unsafe.Pointer(room))%TensorMapBytes:][:TensorMapBytes]
	err := call("cuTensorMapEncodeTiled", uintptr(unsafe.Pointer(&aligned[0])), bfloat16, rank, uintptr(m.Data),
		uintptr(unsafe.Pointer(&sizes)), uintptr(unsafe.Pointer(&rowBytes)), uintptr(unsafe.Pointer(&box)),
		uintptr(unsafe.Pointer(&elementStrides)), noInterleave, swizzle128, promoteTo128, noFill)
	copy(to, aligned)
	return err
}
