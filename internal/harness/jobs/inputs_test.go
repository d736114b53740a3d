package jobs

import (
	"bytes"
	"math"
	"reflect"
	"testing"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/kernels"
)

// parts returns each block's tile, and then the tails that do not fill a pack.
func parts(n, tile int) (ranges [][2]int) {
	for first := 0; first < n; first += tile {
		ranges = append(ranges, [2]int{first, min(n, first+tile)})
	}
	return append(ranges, [2]int{n - 1, n}, [2]int{n - 3, n})
}

func TestAWrongKLDivergenceIsCaught(t *testing.T) {
	for seed := range uint64(5) {
		for _, shape := range [][2]int{{32, 4096}, {37, 1031}, {1, 7}} {
			rows := shape[0]
			p, target := Distributions(harness.Random(seed, ""), rows, shape[1])
			answer := kernels.KLAnswer(p, target, rows)
			passes := func(term func(p, t float64) float64, dropped [2]int) bool {
				var sum float64
				for i := range p.Len() {
					if target.At(i) != 0 && (i < dropped[0] || i >= dropped[1]) {
						sum += term(p.At(i), target.At(i)) / float64(rows)
					}
				}
				return answer.Check(kernels.ArrayOf(kernels.Float64, 1, func(int) float64 { return sum }).Data) == nil
			}

			right := func(p, t float64) float64 { return t * math.Log(t/p) }
			if !passes(right, [2]int{}) {
				t.Fatalf("%v: the right result fails", shape)
			}
			for _, part := range parts(p.Len(), kernels.KLTile) {
				if passes(right, part) {
					t.Errorf("%v: it passes without elements %v", shape, part)
				}
			}
			for name, term := range map[string]func(p, t float64) float64{
				"reversed":      func(p, t float64) float64 { return p * math.Log(p/t) },
				"cross-entropy": func(p, t float64) float64 { return -t * math.Log(p) },
				"no logarithm":  func(p, t float64) float64 { return t * (math.Log(t) - p) },
				"NaN":           func(float64, float64) float64 { return math.NaN() },
			} {
				if passes(term, [2]int{}) {
					t.Errorf("%v: %s passes", shape, name)
				}
			}
		}
	}
}

func TestAReductionThatSkipsOrPadsWithZeroIsCaught(t *testing.T) {
	for _, kind := range kernels.ReduceTypes {
		tile := kernels.ReduceTileBytes / kind.Size()
		for _, op := range kernels.Reductions {
			in := Foldable(harness.Random(1, ""), op, kind, 1, 2*tile+77)
			want := kernels.ReduceAnswer(op, in, 1)
			same := func(data ...[]byte) bool {
				return reflect.DeepEqual(want, kernels.ReduceAnswer(op, kernels.Array{Type: kind, Data: bytes.Join(data, nil)}, 1))
			}
			if op != kernels.Sum && same(in.Data, kernels.NewArray(kind, 1).Data) {
				t.Errorf("%v %v: a zero in an idle lane changes nothing", kind, op)
			}
			for _, part := range parts(in.Len(), tile) {
				if op <= kernels.Product && same(in.Slice(0, part[0]).Data, in.Slice(part[1], in.Len()).Data) {
					t.Errorf("%v %v: elements %v change nothing", kind, op, part)
				}
			}
		}
	}
}
