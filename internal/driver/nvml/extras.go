package nvml

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// An Extra is a field of nvidia-smi that gpud itself has no use for. It is read only when
// "gpud query" asks for it, straight into nvidia-smi's words.
type Extra struct {
	// Names holds the field's name, and then its aliases, with spaces between.
	Names, Unit string
	// Bare is set if nvidia-smi writes its N/A without brackets.
	Bare bool
	get  getter[string]
}

// Key is the field's name, under which [api.Sample.Extras] has it.
func (e Extra) Key() string {
	name, _, _ := strings.Cut(e.Names, " ")
	return name
}

// Extras lists them all. It is built at its first use.
var Extras = sync.OnceValue(func() []Extra {
	return slices.Concat(boardExtras(), modeExtras(), engineExtras(), eccExtras(), repairExtras(), powerExtras(), smoothingExtras(), fabricExtras())
})

func (s *Sampler) readExtras(keys []string, sample *api.Sample) {
	for _, e := range Extras() {
		if !slices.Contains(keys, e.Key()) {
			continue
		}
		r := result[string]{err: errUnsupported}
		if s.card.parent == nil {
			r = e.get(s)
		}
		if r.err != nil {
			sample.Unavailable[e.Key()] = absenceOf(r.err)
			continue
		}
		if sample.Extras == nil {
			sample.Extras = map[string]string{}
		}
		sample.Extras[e.Key()] = r.value
	}
}

// extra writes a getter's value by a pattern of package fmt.
func extra[T any](names, unit, pattern string, g getter[T]) Extra {
	return Extra{Names: names, Unit: unit, get: derive(g, func(value T) string { return fmt.Sprintf(pattern, value) })}
}

func plainExtra[T any](names string, g getter[T]) Extra {
	return extra(names, "", "%v", g)
}

// wordExtra writes a value as the word at its place in a list. One with no word is unsupported.
func wordExtra[T ~uint8 | ~int32 | ~uint32 | ~int64](names string, g getter[T], words ...string) Extra {
	hasWord := func(value T) bool { return uint64(value) < uint64(len(words)) && words[value] != "" }
	known := g.onlyIf(hasWord)
	return Extra{Names: names, get: derive(known, func(value T) string {
		if !hasWord(value) {
			return ""
		}
		return words[value]
	})}
}

func enabledExtra[T ~int32 | ~uint32](names string, g getter[T]) Extra {
	return wordExtra(names, g, "Disabled", "Enabled")
}

func bare(e Extra) Extra {
	e.Bare = true
	return e
}

// callWith gets what an NVML function returns for an argument.
func callWith[A, T any](symbol string, method func(nvml.Device, A) (T, nvml.Return), argument A) getter[T] {
	return paced(fmt.Sprint(symbol, " ", argument), func(c *Card) (T, error) {
		return get(c, symbol, func() (T, nvml.Return) { return method(c.handle, argument) })
	})
}

// callForTwo gets the two results of one NVML function, such as a current and a pending mode.
func callForTwo[T any](symbol string, method func(nvml.Device) (T, T, nvml.Return)) (first, second getter[T]) {
	both := call(symbol, func(d nvml.Device) ([2]T, nvml.Return) {
		return pair(func() (T, T, nvml.Return) { return method(d) })()
	})
	return derive(both, func(b [2]T) T { return b[0] }), derive(both, func(b [2]T) T { return b[1] })
}

// scopedField gets a field of the GPU or of its whole module.
func scopedField(id, scope uint32) getter[uint64] {
	key := fieldKey{id, scope}
	return paced(fmt.Sprint("field ", key), func(c *Card) (uint64, error) {
		values, err := c.fields([]fieldKey{key})
		if value, ok := values[key]; ok || err != nil {
			return value, err
		}
		return 0, errUnsupported
	})
}

func numberOf(holds bool) uint32 {
	return uint32(oneIf(holds))
}
