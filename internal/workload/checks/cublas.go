package checks

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cublas"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/gemm"
	"github.com/gpud/gpud/kernels"
)

const cublasProducts = "products through cuBLAS"

// checkCuBLAS catches faults in the kernels that real jobs multiply with, whose
// instructions may be newer than gpud. What the library cannot do is skipped.
func checkCuBLAS(rng *rand.Rand) trial {
	seed := rng.Uint64()
	return func(r *run) (result api.Check, err error) {
		version, err := cuda.DriverVersion()
		if err != nil {
			return result, err
		}
		var library *cublas.Handle
		var unusable error
		err = r.Patiently("loading cuBLAS", func() error {
			library, unusable = cublas.Open(version, r.GPU.Arch)
			return nil
		})
		if unusable != nil {
			r.notCovered("%s, for want of a usable libcublasLt", cublasProducts)
			return suite.Skipped(unusable.Error()), cmp.Or(err, cuda.Synchronize())
		}
		defer func() { _ = library.Close() }() // the library's trouble in stopping says nothing of the card
		if err != nil {
			return result, err
		}

		tester, err := gemm.New(r.Harness, library)
		if err != nil {
			return result, err
		}
		defer func() { err = cmp.Or(err, tester.Close()) }()
		return r.multiplyEachType(tester, "cuBLAS "+library.Version(), seed)
	}
}

func (r *run) multiplyEachType(tester *gemm.Tester, library string, seed uint64) (api.Check, error) {
	result := suite.Passed("")
	var findings harness.Findings
	var rates, refused []string
	var firstRefusal error
	for _, kind := range gemm.Types {
		part := api.Part{Name: kind.Name, Status: api.Skip, Detail: kernels.FromArch(kind.MinArch)(r.GPU)}
		if part.Detail != "" {
			result.Parts = append(result.Parts, part)
			continue
		}
		found, err := tester.Test(kind, harness.Random(seed, kind.Name))
		_, isLibrarys := errors.AsType[*cublas.Error](err)
		switch {
		case found.Wrong != "":
			part.Status = api.Fail
			part.Detail = found.Wrong
			findings = append(findings, harness.Finding{Reason: api.ReasonWrongResult, Job: kind.Name, What: found.Wrong})
			result = api.Check{Parts: result.Parts}
			findings.Report(&result)
			r.FailEarly(result)
		case isLibrarys:
			part.Detail = err.Error()
			refused = append(refused, kind.Name)
			firstRefusal = cmp.Or(firstRefusal, err)
		case err == nil:
			part.Status = api.Pass
			rates = append(rates, kind.Name+" "+teraOperations(found.Rate))
			part.VerifiedOperations = found.Operations
			r.VerifiedOperations += found.Operations
		}
		if err != nil && !isLibrarys {
			return result, err
		}
		result.Parts = append(result.Parts, part)
	}

	if len(refused) > 0 {
		r.notCovered("%s in %s", cublasProducts, strings.Join(refused, ", "))
	}
	switch {
	case result.Status == api.Fail:
	case len(rates) == 0:
		result.Status = api.Skip
		result.Detail = fmt.Sprintf("%s ran no product on this card (%v)", library, firstRefusal)
	default:
		result.Detail = fmt.Sprintf("%s, %s, in TFLOP/s: %s", library, tester.Size(), strings.Join(rates, ", "))
		if len(refused) > 0 {
			result.Detail += fmt.Sprintf("; not %s (%v)", strings.Join(refused, ", "), firstRefusal)
		}
	}
	return result, nil
}

// teraOperations keeps the fraction of a low rate, such as a consumer card's in float64.
func teraOperations(perSecond float64) string {
	if perSecond < 10e12 {
		return fmt.Sprintf("%.2f", perSecond/1e12)
	}
	return fmt.Sprintf("%.0f", perSecond/1e12)
}
