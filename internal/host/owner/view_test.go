package owner

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gpud/gpud/api"
)

func TestHidepidIsReadFromTheLastMountAtProc(t *testing.T) {
	mount := func(point, options string) string {
		return "23 28 0:22 / " + point + " rw shared:1 - proc proc " + options + "\n"
	}
	for mounts, want := range map[string]bool{
		mount("/proc", "rw"):                                  false,
		mount("/proc", "rw,hidepid=off"):                      false,
		mount("/proc", "rw,hidepid=1"):                        true,
		mount("/proc", "rw,gid=8,hidepid=invisible"):          true,
		mount("/proc", "rw,gid=7,hidepid=2"):                  false,
		mount("/proc", "rw,gid=7,hidepid=ptraceable"):         true,
		mount("/proc", "rw") + mount("/proc", "rw,hidepid=2"): true,
		mount("/proc", "rw") + mount("/jail", "rw,hidepid=2"): false,
	} {
		if got := hidesPIDs(procOptionsIn(mounts), []uint32{7}); got != want {
			t.Errorf("%sgot %v", mounts, got)
		}
	}
}

func TestPodDirectoriesServeWhereThereIsNoLink(t *testing.T) {
	root := t.TempDir()
	t.Setenv("GPUD_HOST_ROOT", root)
	for _, step := range []struct{ container, want string }{{"main", "main"}, {"sidecar", id[:shortID]}} {
		if err := os.MkdirAll(filepath.Join(root, podLogs, "ml_train-0_"+uid, step.container), 0o755); err != nil {
			t.Fatal(err)
		}
		if got := inPod.owner(); got != (api.Owner{Namespace: "ml", Pod: "train-0", Container: step.want}) {
			t.Errorf("with %s: %+v", step.container, got)
		}
	}
}
