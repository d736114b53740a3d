package kernels

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
)

// Architectures lists what the images are compiled for.
const Architectures = "sm_60 sm_70 sm_75 sm_80 sm_89 sm_90 sm_90a sm_100 sm_120 compute_90"

//go:embed images/*.fatbin
var images embed.FS

// imageCache holds the images that have been read, for good: the driver may read one for
// as long as its module is loaded.
var imageCache sync.Map

func readImage(name string) ([]byte, error) {
	read, _ := imageCache.LoadOrStore(name, sync.OnceValues(func() ([]byte, error) { return images.ReadFile("images/" + name + ".fatbin") }))
	return read.(func() ([]byte, error))()
}

// ReadImages pages the images in. That is best done while the driver starts.
func ReadImages() {
	files, _ := images.ReadDir("images")
	for _, file := range files {
		_, _ = readImage(strings.TrimSuffix(file.Name(), ".fatbin")) // a launch reports any error
	}
}

// NeedCompiling reports whether the driver must compile the PTX, which takes seconds.
func NeedCompiling(gpu GPU) bool {
	major := gpu.Arch / 10
	return major == 11 || major > 12 || os.Getenv("CUDA_FORCE_PTX_JIT") == "1"
}

// Library loads kernels into the current context as they are first used.
type Library struct {
	gpu GPU
	// BeforeLoad, if set, is called before an image is loaded.
	BeforeLoad func()

	modules   map[string]cuda.Module
	functions map[string]*function
	buffer    []byte
}

type function struct {
	cuda.Function
	sharedLimit int
}

// NewLibrary returns a library for the current context, whose GPU this is.
func NewLibrary(gpu GPU) *Library {
	return &Library{gpu: gpu, modules: map[string]cuda.Module{}, functions: map[string]*function{}}
}

// Close unloads the kernels.
func (l *Library) Close() error {
	var errs []error
	for _, module := range l.modules {
		errs = append(errs, module.Unload())
	}
	*l = *NewLibrary(l.gpu)
	return errors.Join(errs...)
}

// Load makes a launch ready, so that running it takes no more than the launch itself.
// A launch with constants needs it.
func (l *Library) Load(launch *Launch) error {
	if _, err := l.function(launch); err != nil || launch.constants == nil {
		return err
	}
	array, err := l.modules[launch.image].Global(launch.constants.name)
	if err != nil {
		return err
	}
	return array.Upload(launch.constants.data)
}

// Run queues a launch.
func (l *Library) Run(launch *Launch, at Placement) error {
	f, err := l.function(launch)
	if err != nil || launch.Blocks == 0 {
		return err
	}
	grid := max(launch.Blocks, at.Grid)
	l.buffer = order.AppendUint64(l.buffer[:0], uint64(at.Trace))
	l.buffer = order.AppendUint32(l.buffer, uint32(launch.Blocks))
	l.buffer = order.AppendUint32(l.buffer, uint32(at.Shift%grid))
	l.buffer = append(l.buffer, launch.args...)
	return f.Launch(grid, launch.threads, launch.sharedBytes, l.buffer)
}

func (l *Library) function(launch *Launch) (*function, error) {
	f, ok := l.functions[launch.kernel]
	if !ok {
		module, err := l.module(launch.image)
		if err != nil {
			return nil, l.explain(err)
		}
		handle, err := module.Function(launch.kernel)
		if err != nil {
			return nil, l.explain(err)
		}
		f = &function{Function: handle}
		l.functions[launch.kernel] = f
	}
	if launch.sharedBytes > f.sharedLimit && l.gpu.SharedOptIn > l.gpu.SharedPerBlock {
		if err := f.AllowShared(launch.sharedBytes); err != nil {
			return nil, err
		}
		f.sharedLimit = launch.sharedBytes
	}
	return f, nil
}

func (l *Library) module(name string) (cuda.Module, error) {
	if module, ok := l.modules[name]; ok {
		return module, nil
	}
	if l.BeforeLoad != nil {
		l.BeforeLoad()
	}
	image, err := readImage(name)
	if err != nil {
		return 0, err
	}
	module, err := cuda.LoadModule(image)
	if err == nil {
		l.modules[name] = module
	}
	return module, err
}

// explain keeps a fault of the images, or of the driver's age, from being blamed on the card.
func (l *Library) explain(err error) error {
	code, _ := errors.AsType[cuda.Result](err)
	switch code {
	case cuda.InvalidImage, cuda.NoBinaryForGPU, cuda.InvalidPTX, cuda.JITCompilerNotFound,
		cuda.UnsupportedPTXVersion, cuda.JITCompilationDisabled, cuda.NotFound:
	default:
		return err
	}

	driver, version := "R525", 12000
	switch major := l.gpu.Arch / 10; {
	case code == cuda.UnsupportedPTXVersion, major == 11, major > 12:
		driver, version = "R575", 12090
	case major >= 10:
		driver, version = "R570", 12080
	}
	next := fmt.Sprintf("They need driver %s (CUDA %d.%d) or later", driver, version/1000, version%1000/10)
	switch have, _ := cuda.DriverVersion(); {
	case l.gpu.Arch < 60:
		next = "They need compute capability 6.0 or later"
	case code == cuda.JITCompilerNotFound, code == cuda.JITCompilationDisabled:
		next = "This card compiles them from PTX: install libnvidia-ptxjitcompiler and unset CUDA_DISABLE_PTX_JIT"
	case have > 0 && have < version:
		next += fmt.Sprintf(", and this one supports CUDA %d.%d: upgrade it", have/1000, have%1000/10)
	case have >= version:
		next = "The driver is new enough, so please report this with the card's model and the driver's version"
	}
	problem := &api.Problem{
		Code:    api.ReasonKernelsNotLoaded,
		Message: fmt.Sprintf("gpud's kernels would not load (%v), which says nothing of the card. %s.", err, next),
	}
	return errors.Join(problem, err)
}
