// Package checks holds the self-test: its checks, the plan that picks among them,
// and the runner for one GPU.
package checks

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
)

// Check describes one check.
type Check struct {
	Name  string
	Level api.Level
	// OnSMs is set if the check can tell which SM was wrong.
	OnSMs bool
	// covers says what goes untested without it.
	covers string
	// prepare is nil for a check that needs several GPUs, and so a process of its own.
	prepare preparation
}

// The checks that need more than one GPU.
const (
	Peer      = "peer"
	AllReduce = "allreduce"
)

// PeerLinks is what goes untested without them, on a node that has any.
const PeerLinks = "links between GPUs"

// All lists the checks, in the order that they run.
var All = []Check{
	{"reduce", api.Quick, true, "reductions", checkReduce},
	{"atomics", api.Quick, true, "atomic adds", checkAtomics},
	{"kldiv", api.Quick, true, "KL divergence", checkKLDivergence},
	{"softmax", api.Quick, true, "softmax", checkSoftmax},
	{"transform", api.Quick, true, "elementwise operations", checkTransform},
	{"math", api.Quick, true, "math functions", checkMath},
	{"segmented", api.Quick, true, "segmented reductions", checkSegmented},
	{"sm", api.Quick, true, "each SM's units", checkSMs},
	{"tensor", api.Quick, true, "tensor cores", checkTensor},
	{"cache", api.Quick, true, "the caches", checkCache},
	{"index", api.Quick, true, "index arithmetic", checkIndex},
	{"model", api.Standard, true, "agreement between GPUs", checkModel},
	{"pcie", api.Standard, false, "the link to the host", checkPCIe},
	{"memory", api.Standard, false, "memory", checkMemory},
	{"cublas", api.Deep, false, cublasProducts, checkCuBLAS},
	{Peer, api.Standard, false, PeerLinks, nil},
	{AllReduce, api.Standard, false, PeerLinks, nil},
}

// NeedsSeveralGPUs reports whether the check runs among a node's GPUs, and not on each.
func (c Check) NeedsSeveralGPUs() bool {
	return c.prepare == nil
}

var levels = []api.Level{api.Quick, api.Standard, api.Deep}

// Reaches reports whether a level holds all of another.
func Reaches(level, other api.Level) bool {
	return slices.Index(levels, level) >= slices.Index(levels, other)
}

// Names lists the checks' names.
func Names() []string {
	names := make([]string, len(All))
	for i, c := range All {
		names[i] = c.Name
	}
	return names
}

func find(name string) (Check, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Check{}, errcode.Usagef("there is no check %q. Choose from %s.", name, strings.Join(Names(), ", "))
	}
	return All[i], nil
}
