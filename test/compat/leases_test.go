package compat

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/simtest"
)

// A job outlasts an upgrade, and so does its lease. In each folder a run holds gpu 0 and 1, a run
// inside it holds gpu 0, and a third waits for gpu 1. leases.json is what their release listed.
func TestLeasesStillHold(t *testing.T) {
	t.Parallel()
	for _, folder := range foldersOf(t, "leases") {
		n := simtest.NewNode(t, "gpus 3")
		simtest.Check(t, os.CopyFS(n.Path("lock"), os.DirFS(folder)))
		paths, err := filepath.Glob(n.Path("lock/*.lease"))
		simtest.Check(t, err)
		for _, path := range paths {
			file := n.AppendTo("lock/" + filepath.Base(path))
			simtest.Check(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
		}

		h := simtest.RunJSON[api.Health](n, 0, "status")
		for i := range h.Leases {
			h.Leases[i].UID, h.Leases[i].User = 0, "root" // a file's owner is whoever copied it
		}
		holdsAll(t, h.Leases, folder+"/leases.json")
		simtest.Equal(t, "the free GPU", n.Expect(0, "", "select"), string(h.GPUs[2].UUID)+"\n")

		state, err := lease.Dir(n.Path("lock")).NewClaim(api.LeaseRun, "", nil).State()
		simtest.Check(t, err)
		entries := slices.Concat(state.Obstacles[h.GPUs[0].UUID], state.Obstacles[h.GPUs[1].UUID])
		for _, path := range paths {
			i := slices.IndexFunc(entries, func(e lease.Entry) bool { return e.ID+".lease" == filepath.Base(path) })
			if i < 0 {
				t.Fatalf("%s is in nobody's way", path)
			}
			holdsAll(t, entries[i], path)
		}
	}
}
