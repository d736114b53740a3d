package kernels

import (
	"math"
	"math/rand/v2"
)

const (
	modelSide  = 32
	modelCells = modelSide * modelSide
)

// Model draws the weights of a very small transformer, and runs its step in
// float64. A slab holds the predictions, then each token's loss.
func Model(rng *rand.Rand) PerSM {
	c := PerSM{image: "model", kernel: "model", resultWords: modelCells + modelSide, Steps: 1}
	c.stepOperations = always(7 * 2 * modelCells * modelSide) // of its seven products
	input := func(t Type, values []float64) []float64 {
		a := ArrayOf(t, modelCells, func(i int) float64 { return values[i] })
		c.Operands = append(c.Operands, a.Data...)
		return valuesOf(a)
	}
	random := func(scale float64) []float64 {
		return mapped(make([]float64, modelCells), func(int, float64) float64 { return scale * rng.NormFloat64() })
	}
	// The scales keep every layer's values near 1, and the attention neither flat nor one-hot.
	tokens := input(Float16, random(1))
	toQuery, toKey, toValue := input(Float16, random(0.1)), input(Float16, random(0.1)), input(Float16, random(0.2))
	toHidden, toLogits := input(Float32, random(0.25)), input(Float32, random(0.25))
	target := input(Float32, softmaxRows(random(2)))

	scores := product(product(tokens, toQuery, modelSide), product(tokens, toKey, modelSide), modelSide)
	attention := softmaxRows(mapped(scores, func(i int, x float64) float64 {
		if i%modelSide > i/modelSide {
			return math.Inf(-1)
		}
		return x
	}))
	mixed := mapped(product(attention, product(toValue, tokens, modelSide), modelSide),
		func(i int, x float64) float64 { return math.Tanh(x + tokens[i]) })
	hidden := mapped(product(mixed, toHidden, modelSide), func(_ int, x float64) float64 { return Softplus.apply(x, 0) })
	predicted := softmaxRows(product(hidden, toLogits, modelSide))
	losses := make([]float64, modelSide)
	for i, t := range target {
		losses[i/modelSide] += t * math.Log(t/predicted[i])
	}

	// Rounding through all the layers stays a hundred times below this.
	const tolerance = 1e-3
	c.Answer = always(near(Float32, c.resultWords, func(i int) (want, slack float64) {
		if i < modelCells {
			return predicted[i], tolerance * predicted[i]
		}
		return losses[i-modelCells], tolerance
	}))
	return c
}

func mapped(values []float64, f func(i int, x float64) float64) []float64 {
	for i, x := range values {
		values[i] = f(i, x)
	}
	return values
}

func softmaxRows(values []float64) []float64 {
	shifted := make([]float64, modelSide)
	for first := 0; first < len(values); first += modelSide {
		row := values[first:][:modelSide]
		sum := weigh(ArrayOf(Float64, modelSide, func(i int) float64 { return row[i] }), shifted, row)
		mapped(row, func(_ int, weight float64) float64 { return weight / sum })
	}
	return values
}
