package checks

import (
	"crypto/sha256"
	"encoding/hex"
	"math/rand/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// checkModel catches faults that need a mix of instructions. Its digest lets GPUs be
// compared, which catches a fault that all of one card's SMs share.
func checkModel(rng *rand.Rand) trial {
	step := harness.PerSM{Name: "transformer step", PerSM: kernels.Model(rng)}
	return func(r *run) (api.Check, error) {
		result := suite.Passed("a transformer step gave the same bits on every SM")
		votes, err := r.OnEverySM(step)
		if err != nil {
			return result, err
		}
		votes[0].Findings.Report(&result)
		if result.Status == api.Pass {
			sum := sha256.Sum256(votes[0].Results)
			result.Digest = hex.EncodeToString(sum[:8])
		}
		return result, nil
	}
}
