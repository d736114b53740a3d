package format

import "testing"

func TestBytes(t *testing.T) {
	for text, want := range map[string]uint64{
		"40G": 40 << 30, "40GiB": 40 << 30, "40 gb": 40 << 30, "0.5g": 512 << 20, " .5 Gi\r": 512 << 20, "81559MiB": 81559 << 20,
		"1t": 1 << 40, "2K": 2048, "7b": 7, "0": 0,
	} {
		if got, ok := ParseBytes(text); !ok || got != want {
			t.Errorf("%q gave %d, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "40", "G", "-1G", "1,5G", "1e3G", "NaN g", "40GG", "40ib", "4 0G", "99999999999T"} {
		if got, ok := ParseBytes(text); ok {
			t.Errorf("%q gave %d", text, got)
		}
	}
}

func TestSMArch(t *testing.T) {
	for text, want := range map[string]int{"8.6": 86, "9": 90, "10": 100, "12.0": 120, "86": 86, "SM_120": 120, "sm80": 80, "": 0, "8.10": 0, "-8": 0, "0": 0, "hopper": 0} {
		if got, ok := ParseSMArch(text); got != want || ok != (want != 0) {
			t.Errorf("%q gave %d, %v", text, got, ok)
		}
	}
}
