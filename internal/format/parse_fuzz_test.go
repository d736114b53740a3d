package format

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
)

func FuzzBytes(f *testing.F) {
	for _, seed := range []string{"40G", " .5 GiB\r", "7b", "0", "4194303.9t", "1e3G"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := ParseBytes(text)
		if !ok {
			return
		}
		text = strings.ToLower(strings.TrimSpace(text))
		number := strings.TrimRight(text, "kmgtib \t\n\f\r")
		exact, _ := new(big.Rat).SetString("0" + strings.TrimLeft(number, "0"))
		for range strings.IndexAny("bkmgt", (strings.TrimSpace(text[len(number):]) + "b")[:1]) {
			exact.Mul(exact, big.NewRat(1024, 1))
		}
		if want, _ := exact.Float64(); float64(got) < want*(1-1e-15)-1e-300 || float64(got) > want*(1+1e-15)+1 {
			t.Errorf("%q gave %d, want %v", text, got, want)
		}
	})
}

func FuzzSMArch(f *testing.F) {
	for _, seed := range []string{"8.6", "9", "SM_120", "86"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if arch, ok := ParseSMArch(text); ok {
			if again, _ := ParseSMArch(fmt.Sprintf("%d.%d", arch/10, arch%10)); again != arch {
				t.Errorf("%q gave %d, and that %d", text, arch, again)
			}
		}
	})
}
