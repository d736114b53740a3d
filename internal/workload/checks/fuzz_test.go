package checks

import (
	"testing"

	"github.com/gpud/gpud/api"
)

func FuzzInjection(f *testing.F) {
	for _, seed := range []string{"sm", "sm:sm=03", "memory:sm=65536", "pcie:sm=1", "sm:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := NewPlan(api.Deep, nil, api.Some[uint64](1), text)
		if err != nil || text == "" {
			return
		}
		again, err := NewPlan(api.Deep, nil, api.Some[uint64](1), p.Injection())
		if err != nil || !p.Has(p.InjectInto) || again.InjectInto != p.InjectInto || again.InjectSM != p.InjectSM || p.InjectSM.Value < 0 {
			t.Errorf("%q gave %+v, and that %+v (%v)", text, p, again, err)
		}
	})
}
