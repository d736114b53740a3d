package host

import (
	"slices"
	"testing"
)

func TestWhichLibrariesMayMismatch(t *testing.T) {
	for library, want := range map[string]bool{"550.90.07": false, "550.107.02": true, "550.54.15": true, "535.183.01": true, "580.95.05": false} {
		if got := mayMismatch(library, "550.90.07"); got != want {
			t.Errorf("%s: got %v, want %v", library, got, want)
		}
	}
	if mayMismatch("550.90.07", "") {
		t.Error("an unknown module differs")
	}
}

func TestLibrariesInTheLoadersCache(t *testing.T) {
	const cache = "\x00libcuda.so.1\x00/lib64/libcuda.so.1\x00/lib/libcuda.so.1\x00/lib/libcuda.so\x00/lib/libicudata.so.1\x00"
	if got := cudaLibrariesIn([]byte(cache)); !slices.Equal(got, []string{"/lib64/libcuda.so.1", "/lib/libcuda.so.1"}) {
		t.Errorf("got %q", got)
	}
}
