package driver

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/kernels"
)

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func TestContextBelongsToOneThread(t *testing.T) {
	newHarness(t)
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		_, err := cuda.Alloc(1)
		done <- err
	}()
	wantError(t, <-done, cuda.InvalidContext)
}

func TestAllocationsHaveBounds(t *testing.T) {
	newHarness(t)
	const size = 2 << 20
	p := must(cuda.Alloc(size))(t)
	if p%256 != 0 {
		t.Errorf("%#x is not aligned to 256 bytes", p)
	}
	sent, got := []byte("sixteen bytes..."), make([]byte, 16)
	simtest.Check(t, p.Add(size-16).Upload(sent))
	simtest.Check(t, p.Add(size-16).Download(got))
	if !bytes.Equal(got, sent) {
		t.Errorf("read back %q", got)
	}
	wantError(t, p.Add(size-15).Upload(sent), cuda.InvalidValue)
	wantError(t, p.Add(size-15).Download(got), cuda.InvalidValue)
	simtest.Check(t, p.Free())
	wantError(t, p.Free(), cuda.InvalidValue)

	_, total, err := cuda.MemoryInfo()
	simtest.Check(t, err)
	_, err = cuda.Alloc(2 * total)
	wantError(t, err, device.CUDAError(2))
	if want := "cuMemAlloc_v2: CUDA_ERROR_OUT_OF_MEMORY (2)"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	_, err = cuda.Alloc(0)
	wantError(t, err, cuda.InvalidValue)
}

func TestLaunchesHaveLimits(t *testing.T) {
	r := newHarness(t)
	for _, shape := range [][3]int{{1025, 1, 1}, {33, 32, 1}, {1, 1, 65}, {0, 1, 1}} {
		launch := kernels.Segmented(kernels.Sum, kernels.Int32, 0, 0, shape, 1)
		wantError(t, r.Queue(&launch), cuda.InvalidValue)
	}
	greedy := r.GPU
	greedy.SharedOptIn += 1024
	launch := kernels.Pace(seeded(1)).Launch(greedy, kernels.PerSMBuffers{})
	wantError(t, r.Queue(&launch), cuda.InvalidValue)
	simtest.Check(t, cuda.Synchronize()) // none of these is sticky
}

func TestNVMLErrorsKeepTheirCode(t *testing.T) {
	session := must(nvml.Open(nil))(t)
	defer func() { simtest.Check(t, session.Close()) }()
	_, err := session.Card(must(session.Count())(t))
	wantError(t, err, gonvml.ERROR_INVALID_ARGUMENT)
	if want := "nvmlDeviceGetHandleByIndex_v2: NVML_ERROR_INVALID_ARGUMENT (2)"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	_, err = session.Find("GPU-00000000-0000-0000-0000-000000000000")
	wantError(t, err, gonvml.ERROR_NOT_FOUND)

	card := must(session.Find(firstGPU(t).UUID))(t)
	if got := card.Identify().Identity; got != firstGPU(t).Identity {
		t.Errorf("by UUID %+v, by index %+v", got, firstGPU(t).Identity)
	}
	if usage := nvml.NewSampler(card, firstGPU(t).Identity).SampleBrief(); !usage.Processes.Valid || !usage.MemoryUsedBytes.Valid {
		t.Errorf("usage is unreadable: %+v", usage)
	}
}

// The parser must see what the driver sees, in a fresh process for each value.
func TestVisibleDevicesAsTheDriverReadsThem(t *testing.T) {
	var gpus []api.GPU
	for i := range must(device.Count())(t) {
		gpus = append(gpus, must(device.Attributes(device.Index(i)))(t))
	}
	uuid := string(gpus[0].UUID)
	hex := uuid[4:]
	for _, value := range []string{
		"0", " 0", "0 ", "00", "+0", "-0", "0,", "0,,0", "0,1", "0, 1", "0,-1", "0,junk", "0gpu", "0.5", "0x0", "0 1", "0;1", "0-3", "0\r",
		uuid, uuid[:5], uuid[:15], "GPU-" + strings.ToUpper(hex), "GPU-" + strings.ReplaceAll(hex, "-", ""), uuid + "junk",
		uuid + ",0", "0," + uuid, "MIG-" + hex, uuid[:9] + "z",
		"", " ", ",0", "1,0", "-1", "-1,0", "junk,0", "[0]", `"0"`, "all", "none", "NoDevFiles", "GPU", "GPU-", "GPU-zz", "gpu-" + hex, " " + uuid,
		"0,0", uuid + "," + uuid[:9], "3,1", "1,9,2", "2,0,2",
	} {
		t.Run(value, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(must(os.Executable())(t))
			cmd.Env = append(os.Environ(), listDevicesVariable+"=1", "CUDA_DEVICE_ORDER=PCI_BUS_ID", "CUDA_VISIBLE_DEVICES="+value)
			got := string(must(cmd.Output())(t))

			visible, why := device.Visible(value, gpus)
			want := "0"
			for _, g := range visible {
				want += " " + string(g.UUID[4:])
			}
			if len(visible) == 0 {
				want = "100"
			}
			if why != nil && strings.Contains(why.Error(), "second time") {
				want = "101"
			}
			if got != want {
				t.Errorf("the driver gives %q, the parser %q (%v)", got, want, why)
			}
		})
	}
}
