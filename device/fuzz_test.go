package device

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func FuzzVisible(f *testing.F) {
	for _, seed := range []string{"2,0", " +1x,7,0", "1,1", "GPU-aa11,GPU-bb", "GPU-aa", "MIG-GPU-aa11/1/0", "-0,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		got, dropped := shown(value)
		var entries []string
		for _, index := range got {
			entries = append(entries, strconv.Itoa(index))
		}
		if again, _ := shown(strings.Join(entries, ",")); !slices.Equal(again, got) {
			t.Errorf("%q shows %v, and those show %v", value, got, again)
		}
		if value != "" && !dropped && len(got) != strings.Count(strings.TrimSuffix(value, ","), ",")+1 {
			t.Errorf("%q shows %v, and says nothing of the rest", value, got)
		}
	})
}
