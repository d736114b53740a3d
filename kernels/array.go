package kernels

import (
	"encoding/binary"
	"fmt"

	"github.com/gpud/gpud/internal/mathref/floats"
)

var order = binary.LittleEndian

// Type is an element type. It is one word, since arrays are passed by value for every element.
type Type struct {
	*typeInfo
}

type typeInfo struct {
	name   string
	size   int
	signed bool
	// Format is zero for an integer type.
	Format floats.Format
}

// The element types.
var (
	Int8     = Type{&typeInfo{name: "int8", size: 1, signed: true}}
	Uint8    = Type{&typeInfo{name: "uint8", size: 1}}
	Int32    = Type{&typeInfo{name: "int32", size: 4, signed: true}}
	Int64    = Type{&typeInfo{name: "int64", size: 8, signed: true}}
	e4m3     = Type{&typeInfo{name: "e4m3", size: 1, Format: floats.E4M3}}
	e5m2     = Type{&typeInfo{name: "e5m2", size: 1, Format: floats.E5M2}}
	Float16  = Type{&typeInfo{name: "float16", size: 2, Format: floats.Float16}}
	BFloat16 = Type{&typeInfo{name: "bfloat16", size: 2, Format: floats.BFloat16}}
	Float32  = Type{&typeInfo{name: "float32", size: 4, Format: floats.Float32}}
	Float64  = Type{&typeInfo{name: "float64", size: 8, Format: floats.Float64}}
)

func (t Type) String() string { return t.name }

// Size is in bytes.
func (t Type) Size() int { return t.size }

// IsInteger reports whether the type is no floating-point one.
func (t Type) IsInteger() bool { return t.Format == floats.Format{} }

// Wide returns the type that t is accumulated in.
func (t Type) Wide() Type {
	if t == Float16 || t == BFloat16 {
		return Float32
	}
	return t
}

// Array is host memory that holds elements as the GPU does.
type Array struct {
	Type Type
	Data []byte
}

// NewArray returns n zeros.
func NewArray(t Type, n int) Array {
	return Array{t, make([]byte, n*t.size)}
}

// ArrayOf returns n elements, each f(i) rounded to the type.
func ArrayOf(t Type, n int, f func(i int) float64) Array {
	a := NewArray(t, n)
	for i := range n {
		a.Set(i, f(i))
	}
	return a
}

// Len counts the elements.
func (a Array) Len() int { return len(a.Data) / a.Type.size }

// Slice returns elements from to to, in the same memory.
func (a Array) Slice(from, to int) Array {
	return Array{a.Type, a.Data[from*a.Type.size : to*a.Type.size]}
}

// At returns an element's value.
func (a Array) At(i int) float64 {
	if a.Type.IsInteger() {
		return float64(a.Int(i))
	}
	return a.Type.Format.Value(a.bits(i))
}

// Set rounds x to the type and stores it.
func (a Array) Set(i int, x float64) {
	if a.Type.IsInteger() {
		a.SetInt(i, int64(x))
	} else {
		a.SetInt(i, int64(a.Type.Format.Bits(x)))
	}
}

// Int returns an integer element exactly.
func (a Array) Int(i int) int64 {
	unused := 64 - 8*a.Type.size
	if a.Type.signed {
		return int64(a.bits(i)) << unused >> unused
	}
	return int64(a.bits(i))
}

// SetInt stores the low bits of x.
func (a Array) SetInt(i int, x int64) {
	switch a.Type.size {
	case 1:
		a.Data[i] = byte(x)
	case 2:
		order.PutUint16(a.Data[2*i:], uint16(x))
	case 4:
		order.PutUint32(a.Data[4*i:], uint32(x))
	default:
		order.PutUint64(a.Data[8*i:], uint64(x))
	}
}

func (a Array) bits(i int) uint64 {
	switch a.Type.size {
	case 1:
		return uint64(a.Data[i])
	case 2:
		return uint64(order.Uint16(a.Data[2*i:]))
	case 4:
		return uint64(order.Uint32(a.Data[4*i:]))
	default:
		return order.Uint64(a.Data[8*i:])
	}
}

func valuesOf(a Array) []float64 {
	values := make([]float64, a.Len())
	for i := range values {
		values[i] = a.At(i)
	}
	return values
}

func (a Array) text(i int) string {
	switch {
	case a.Type.IsInteger():
		return fmt.Sprint(a.Int(i))
	case a.Type == Float64:
		return fmt.Sprint(a.At(i))
	default:
		return fmt.Sprint(float32(a.At(i)))
	}
}
