package nvml

import (
	"cmp"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// A getter gives one value of the present sample. The functions in this file make and combine them.
type getter[T any] func(*Sampler) result[T]

// anyGetter lets the table hold getters of every type.
type anyGetter interface {
	run(*Sampler) result[any]
}

func (g getter[T]) run(s *Sampler) result[any] {
	r := g(s)
	return result[any]{value: r.value, err: r.err, age: r.age}
}

var errUnsupported error = Error(nvml.ERROR_NOT_SUPPORTED)

// call gets what one NVML function returns.
func call[T any](symbol string, method func(nvml.Device) (T, nvml.Return)) getter[T] {
	return callAt(pace{}, symbol, method)
}

// callAt is call for a value that need not be read in each sample.
func callAt[T any](p pace, symbol string, method func(nvml.Device) (T, nvml.Return)) getter[T] {
	return pacedAt(p, symbol, func(c *Card) (T, error) {
		return get(c, symbol, func() (T, nvml.Return) { return method(c.handle) })
	})
}

// field gets one of the integers of nvmlDeviceGetFieldValues.
func field(id uint32) getter[int64] {
	return paced(fmt.Sprint("field ", id), func(c *Card) (int64, error) {
		return get(c, "nvmlDeviceGetFieldValues", func() (int64, nvml.Return) { return fieldOf(c.handle, id) })
	})
}

// recentField is a field whose number an older driver may call invalid.
func recentField(id uint32) getter[int64] {
	g := field(id)
	return func(s *Sampler) result[int64] {
		r := g(s)
		if isAny(r.err, nvml.ERROR_INVALID_ARGUMENT) {
			r.err = errUnsupported
		}
		return r
	}
}

// derive gets a part, or another form, of a getter's value.
func derive[T, U any](g getter[T], convert func(T) U) getter[U] {
	return func(s *Sampler) result[U] {
		r := g(s)
		return result[U]{value: convert(r.value), err: r.err, age: r.age}
	}
}

// onlyIf calls a value unsupported where the call worked but held none.
func (g getter[T]) onlyIf(isHeld func(T) bool) getter[T] {
	return func(s *Sampler) result[T] {
		r := g(s)
		if r.err == nil && !isHeld(r.value) {
			r.err = errUnsupported
		}
		return r
	}
}

func sum(first, second getter[int64]) getter[int64] {
	return func(s *Sampler) result[int64] {
		a, b := first(s), second(s)
		return result[int64]{value: a.value + b.value, err: cmp.Or(a.err, b.err), age: max(a.age, b.age)}
	}
}

func isEnabled(state nvml.EnableState) bool {
	return state == nvml.FEATURE_ENABLED
}

func isNonzero(value int64) bool {
	return value != 0
}

func fromMilli[T uint32 | uint64](thousandths T) float64 {
	return float64(thousandths) / 1e3
}
