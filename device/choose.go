package device

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// Feature is something that a job may require of a GPU.
type Feature string

// The features. A GPU that does not say whether it has one counts as lacking it.
const (
	FeatureFloat16           Feature = "float16"
	FeatureBFloat16          Feature = "bf16"
	FeatureTF32              Feature = "tf32"
	FeatureFP8               Feature = "fp8"
	FeatureTensorCores       Feature = "tensor-cores"
	FeatureCooperativeLaunch Feature = "cooperative-launch"
	FeatureECC               Feature = "ecc"
)

func (f Feature) of(g api.GPU) (has api.Optional[bool], known bool) {
	has, known = map[Feature]api.Optional[bool]{
		FeatureFloat16: g.Float16, FeatureBFloat16: g.BFloat16, FeatureTF32: g.TF32, FeatureFP8: g.FP8,
		FeatureTensorCores: g.TensorCores, FeatureCooperativeLaunch: g.CooperativeLaunch, FeatureECC: g.ECC,
	}[f]
	return has, known
}

// Needs is what a job asks for. The zero value asks for any one GPU.
type Needs struct {
	// Count is the number of GPUs. Zero means one.
	Count int
	// MinFreeBytes is the memory that must be free on each.
	MinFreeBytes uint64
	// MinSMArch is the lowest compute capability, as major × 10 + minor.
	MinSMArch int
	Features  []Feature
}

// Candidate is a GPU with its state at the time of a choice. One whose Problem is
// set is never chosen.
type Candidate struct {
	api.GPU
	// FreeBytes and UsedBytes leave out what the driver keeps for itself, so their
	// sum is the most that can ever be free. Without UsedBytes, MemoryBytes is that limit.
	FreeBytes, UsedBytes api.Optional[uint64]
	// Busy says who has the GPU for now, as in "in use by pid 7". It is empty for a free one.
	Busy string
	// LastResort marks a GPU to be chosen only if the others are too few, such as one that draws a desktop,
	// or shows utilization and no user.
	LastResort bool
	// Links gives the connections to other candidates. Without an entry, NUMANode decides.
	Links map[api.UUID]Link
}

// Refusal says why one GPU was not chosen.
type Refusal struct {
	GPU api.Identity
	Why string
	// Lasting is set if waiting would not help.
	Lasting bool
}

// NoFitError says that too few GPUs meet the needs.
type NoFitError struct {
	// Needed and Fitting count the GPUs asked for, and those that would do now.
	Needed, Fitting int
	// Refusals holds all the others, in the candidates' order.
	Refusals []Refusal
	// Lasting is set if there would be too few even with every GPU free.
	Lasting bool
}

// Error gives a line of summary, and then a line for each refusal.
func (e *NoFitError) Error() string {
	count := e.Fitting + len(e.Refusals)
	text := fmt.Sprintf("need %s, but %d of %d can be used", format.Count(e.Needed, "GPU"), e.Fitting, count)
	if len(e.Refusals) == 0 {
		text = fmt.Sprintf("need %s, but found %d", format.Count(e.Needed, "GPU"), count)
	}
	for _, r := range e.Refusals {
		text += fmt.Sprintf("\n  gpu %d: %s", r.GPU.Index, format.Printable(r.Why))
	}
	return text
}

// Choose returns the best connected set of healthy, free, whole GPUs that meet the
// needs, in the candidates' order. Among equals it takes the earliest. If there are
// too few, the error is a [*NoFitError]. It calls no driver, and reserves nothing.
func Choose(needs Needs, candidates []Candidate) ([]api.GPU, error) {
	if needs.Count < 0 {
		return nil, fmt.Errorf("cannot choose %d GPUs: ask for one or more", needs.Count)
	}
	for _, f := range needs.Features {
		if _, known := f.of(api.GPU{}); !known {
			return nil, fmt.Errorf("there is no feature %q: use one of the Feature constants", f)
		}
	}

	var fitting []Candidate
	failure := &NoFitError{Needed: max(needs.Count, 1)}
	possible := 0
	for _, c := range candidates {
		why := needs.whyNever(c)
		lasting := why != ""
		if !lasting {
			why = needs.whyNotNow(c)
			possible++
		}
		if why == "" {
			fitting = append(fitting, c)
		} else {
			failure.Refusals = append(failure.Refusals, Refusal{c.Identity, why, lasting})
		}
	}
	if len(fitting) < failure.Needed {
		failure.Fitting = len(fitting)
		failure.Lasting = possible < failure.Needed
		return nil, failure
	}
	var chosen []api.GPU
	for _, i := range bestConnected(fitting, failure.Needed) {
		chosen = append(chosen, fitting[i].GPU)
	}
	return chosen, nil
}

func (n Needs) whyNever(c Candidate) string {
	switch {
	case c.Problem != nil:
		return "not usable: " + c.Problem.Message
	case c.UUID == "":
		return "its UUID cannot be read"
	case c.MIG.Value || c.ParentUUID != "":
		return "partitioned with MIG"
	case c.ComputeMode.Value == api.ComputeProhibited:
		return "its compute mode prohibits all work"
	}
	return strings.Join(slices.Concat(n.lacksCapability(c.GPU), n.lacksMemory(c)), "; ")
}

func (n Needs) lacksCapability(g api.GPU) (whys []string) {
	switch arch := g.SMArch; {
	case n.MinSMArch <= 0:
	case !arch.Valid:
		whys = append(whys, "its compute capability cannot be read")
	case arch.Value < n.MinSMArch:
		whys = append(whys, fmt.Sprintf("compute capability %d.%d is below %d.%d", arch.Value/10, arch.Value%10, n.MinSMArch/10, n.MinSMArch%10))
	}
	for _, f := range n.Features {
		if has, _ := f.of(g); !has.Valid {
			whys = append(whys, "does not say whether it has "+string(f))
		} else if !has.Value {
			whys = append(whys, "lacks "+string(f))
		}
	}
	return whys
}

func (n Needs) lacksMemory(c Candidate) []string {
	most := c.MemoryBytes
	if c.UsedBytes.Valid {
		most = api.Some(c.FreeBytes.Value + c.UsedBytes.Value)
	}
	switch {
	case n.MinFreeBytes == 0:
	case !c.FreeBytes.Valid:
		return []string{"its free memory cannot be read"}
	case most.Valid && most.Value < n.MinFreeBytes:
		return []string{fmt.Sprintf("has %s of memory for jobs, less than %s", format.Bytes(most.Value), format.Bytes(n.MinFreeBytes))}
	}
	return nil
}

func (n Needs) whyNotNow(c Candidate) string {
	if c.Busy == "" && c.FreeBytes.Value < n.MinFreeBytes {
		return fmt.Sprintf("has %s free, less than %s", format.Bytes(c.FreeBytes.Value), format.Bytes(n.MinFreeBytes))
	}
	return c.Busy
}
