// Package dl calls functions of a shared library that is opened at run time,
// so that gpud builds with no CUDA headers and starts with no driver.
package dl

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uintptr_t word;

// dlerror is per thread, so it is read within the same call.
static void* open_library(const char* name, char** error) {
	void* library = dlopen(name, RTLD_LAZY | RTLD_GLOBAL);
	if (!library) *error = strdup(dlerror());
	return library;
}

// On amd64 and arm64, a function that takes only integers and pointers ignores
// any arguments beyond its own. So this one signature serves them all.
typedef struct { word at[16]; } arguments;
static int call(void* f, arguments args) {
	const word* a = args.at;
	return ((int (*)(word, word, word, word, word, word, word, word, word, word, word, word, word, word, word, word))f)(
		a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
}

// cuLaunchKernel takes its parameters through pointers to pointers, which Go may not build.
static int launch(void* f, word kernel, word blocks, word x, word y, word z, word shared, void* parameters, size_t size) {
	void* extra[] = {(void*)1, parameters, (void*)2, &size, NULL};
	return ((int (*)(word, word, word, word, word, word, word, word, void*, void*, void*))f)(
		kernel, blocks, 1, 1, x, y, z, shared, NULL, NULL, extra);
}
*/
import "C"

import (
	"errors"
	"sync"
	"unsafe"
)

// Library is a shared library. It stays loaded for the life of the process.
type Library struct {
	handle  unsafe.Pointer
	symbols sync.Map
}

// Open loads a library. Its error is the loader's own explanation.
func Open(name string) (*Library, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var reason *C.char
	handle := C.open_library(cName, &reason) //nolint:gocritic // it misreads the code that cgo generates
	if handle == nil {
		defer C.free(unsafe.Pointer(reason))
		return nil, errors.New(C.GoString(reason))
	}
	return &Library{handle: handle}, nil
}

// Func is a C function that takes integers and pointers, and returns an int.
type Func struct {
	address unsafe.Pointer
}

// Lookup finds a function by its exact name.
func (l *Library) Lookup(name string) (f Func, ok bool) {
	cached, known := l.symbols.Load(name)
	if !known {
		cName := C.CString(name)
		defer C.free(unsafe.Pointer(cName))
		cached, _ = l.symbols.LoadOrStore(name, Func{C.dlsym(l.handle, cName)})
	}
	f, _ = cached.(Func)
	return f, f.address != nil
}

// Call passes up to sixteen arguments. A Go pointer stays valid during the call if
// it is converted to uintptr in the argument list itself.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) int {
	var a C.arguments
	for i, arg := range args {
		a.at[i] = C.word(arg)
	}
	return int(C.call(f.address, a))
}

// Launch calls f as cuLaunchKernel, with a one-dimensional grid on the default stream.
func (f Func) Launch(kernel uintptr, blocks int, threads [3]int, sharedBytes int, parameters []byte) int {
	return int(C.launch(f.address, C.word(kernel), C.word(blocks),
		C.word(threads[0]), C.word(threads[1]), C.word(threads[2]), C.word(sharedBytes),
		unsafe.Pointer(unsafe.SliceData(parameters)), C.size_t(len(parameters))))
}
