package cuda

import "unsafe"

// Module is a loaded kernel image.
type Module uintptr

// LoadModule loads a fatbin into the current context. The driver may load its
// kernels lazily, so the image must stay as it is until Unload.
func LoadModule(image []byte) (Module, error) {
	var m Module
	err := call("cuModuleLoadData", uintptr(unsafe.Pointer(&m)), uintptr(unsafe.Pointer(&image[0])))
	return m, err
}

// Unload releases the module and its functions.
func (m Module) Unload() error {
	return call("cuModuleUnload", uintptr(m))
}

// Function is a kernel.
type Function uintptr

// Function finds a kernel by name.
func (m Module) Function(name string) (Function, error) {
	var f Function
	terminated := append([]byte(name), 0)
	err := call("cuModuleGetFunction", uintptr(unsafe.Pointer(&f)), uintptr(m), uintptr(unsafe.Pointer(&terminated[0])))
	return f, err
}

// Global finds a variable by name.
func (m Module) Global(name string) (Ptr, error) {
	var p Ptr
	var bytes int
	terminated := append([]byte(name), 0)
	err := call("cuModuleGetGlobal_v2", uintptr(unsafe.Pointer(&p)), uintptr(unsafe.Pointer(&bytes)), uintptr(m), uintptr(unsafe.Pointer(&terminated[0])))
	return p, err
}

// AllowShared raises the dynamic shared memory that a launch may ask for.
func (f Function) AllowShared(bytes int) error {
	const maxDynamicShared = 8
	return call("cuFuncSetAttribute", uintptr(f), maxDynamicShared, uintptr(bytes))
}

// Launch queues the kernel. Its parameters lie in one buffer, as C would lay them out.
func (f Function) Launch(blocks int, threads [3]int, sharedBytes int, parameters []byte) error {
	const name = "cuLaunchKernel"
	launcher, err := lookup(name)
	if err != nil {
		return err
	}
	return check(name, launcher.Launch(uintptr(f), blocks, threads, sharedBytes, parameters))
}
