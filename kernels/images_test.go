package kernels

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// "make check-kernels" proves this byte for byte, but needs nvcc and some minutes.
func TestImagesWereBuiltFromTheseSources(t *testing.T) {
	kernels, _ := filepath.Glob("*.cu")
	headers, _ := filepath.Glob("include/*.cuh")
	var want strings.Builder
	for _, name := range append(append([]string{"build.sh"}, kernels...), headers...) {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&want, "%x  %s\n", sha256.Sum256(source), name)
	}
	if recorded, _ := os.ReadFile("images/sources.sha256"); string(recorded) != want.String() {
		t.Error("the kernels have changed since their images were built: run 'make kernels'")
	}

	built, _ := fs.Glob(images, "images/*")
	total := 0
	for _, name := range built {
		image, _ := images.ReadFile(name)
		total += len(image)
	}
	if len(built) != len(kernels) || total > 12e6 {
		t.Errorf("%d images for %d kernels take %d bytes, of 12 MB allowed", len(built), len(kernels), total)
	}
}
