// Package suite says which checks there are, which of them a run includes, and
// what verdict their results add up to. It calls no driver.
package suite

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
}

// Peer is the one check that needs more than one GPU.
const Peer = "peer"

// Checks lists them all, in the order that they run.
var Checks = []Check{
	{"reduce", api.Quick, true, "reductions"},
	{"atomics", api.Quick, true, "atomic adds"},
	{"kldiv", api.Quick, true, "KL divergence"},
	{"softmax", api.Quick, true, "softmax"},
	{"transform", api.Quick, true, "elementwise operations"},
	{"math", api.Quick, true, "math functions"},
	{"segmented", api.Quick, true, "segmented reductions"},
	{"sm", api.Quick, true, "each SM's units"},
	{"tensor", api.Quick, true, "tensor cores"},
	{"model", api.Standard, true, "agreement between GPUs"},
	{"pcie", api.Standard, false, "the link to the host"},
	{"memory", api.Standard, false, "memory"},
	{Peer, api.Deep, false, "links between GPUs"},
}

var levels = []api.Level{api.Quick, api.Standard, api.Deep}

// Reaches reports whether a level holds all of another.
func Reaches(level, other api.Level) bool {
	return slices.Index(levels, level) >= slices.Index(levels, other)
}

// Names lists the checks' names.
func Names() []string {
	names := make([]string, len(Checks))
	for i, c := range Checks {
		names[i] = c.Name
	}
	return names
}

func find(name string) (Check, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Check{}, errcode.Usagef("there is no check %q. Choose from %s.", name, strings.Join(Names(), ", "))
	}
	return Checks[i], nil
}
