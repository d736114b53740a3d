package host

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const cudaLibrary = "libcuda.so.1"

// CUDALibraryMayMismatch reports whether the file name of the libcuda that a new process would
// load has another version than the kernel module. It loads nothing, and only approximates
// the loader's search, so it is a reason to try CUDA and never a verdict.
func CUDALibraryMayMismatch() bool {
	for _, path := range cudaLibraries() {
		target, _ := filepath.EvalSymlinks(path)
		version, isNamed := strings.CutPrefix(filepath.Base(target), "libcuda.so.")
		if isNamed && strings.Contains(version, ".") && mayMismatch(version, ModuleVersion()) {
			return true
		}
	}
	return false
}

// mayMismatch passes a library of a later branch, which is what cuda-compat rightly installs.
func mayMismatch(library, module string) bool {
	return module != "" && library != module && branchOf(library) <= branchOf(module)
}

func branchOf(version string) int {
	major, _, _ := strings.Cut(version, ".")
	branch, _ := strconv.Atoi(major)
	return branch
}

// cudaLibraries returns the first libcuda on LD_LIBRARY_PATH, or else those in the loader's cache.
// Both are this process's own, whatever GPUD_HOST_ROOT says.
func cudaLibraries() []string {
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		path := filepath.Join(dir, cudaLibrary)
		if _, err := os.Stat(path); err == nil {
			return []string{path}
		}
	}
	cache, _ := os.ReadFile("/etc/ld.so.cache")
	return cudaLibrariesIn(cache)
}

// cudaLibrariesIn needs no more of the cache's format than that it holds paths as C strings.
func cudaLibrariesIn(cache []byte) (paths []string) {
	for {
		before, after, found := bytes.Cut(cache, []byte("/"+cudaLibrary+"\x00"))
		if !found {
			return paths
		}
		dir := before[bytes.LastIndexByte(before, 0)+1:]
		paths = append(paths, string(dir)+"/"+cudaLibrary)
		cache = after
	}
}
