package lease

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func hold(t testing.TB, d Dir, kind api.LeaseKind, gpus ...api.UUID) *Claim {
	t.Helper()
	c := d.NewClaim(kind, "test", nil)
	if held, err := c.Hold(gpus, State{}); !held {
		t.Fatalf("%v were refused (%v)", gpus, err)
	}
	return c
}

func TestListShowsHoldersAndThenWaiters(t *testing.T) {
	d := Dir(filepath.Join(t.TempDir(), "made/on/demand"))
	waiter := d.NewClaim(api.LeaseRun, "python", nil)
	simtest.Check(t, waiter.Queue([]api.UUID{"b"}))
	defer waiter.Release()
	defer hold(t, d, api.LeaseBurn, "a", "c").Release()
	hold(t, d, api.LeaseRun, "d").Release()

	leases, err := d.List()
	if err != nil || len(leases) != 2 || !leases[1].Waiting || leases[1].Command != "python" {
		t.Fatalf("got %+v (%v)", leases, err)
	}
	if l := leases[0]; l.Kind != api.LeaseBurn || !slices.Equal(l.GPUs, []api.UUID{"a", "c"}) || l.UID != os.Geteuid() || l.PID != api.Some(os.Getpid()) {
		t.Errorf("got %+v", l)
	}
	if info, err := os.Stat(string(d)); err != nil || info.Mode() != os.ModeDir|os.ModeSticky|0o777 {
		t.Errorf("the directory is %v (%v)", info, err)
	}
}

func TestAScheduledTestGivesWay(t *testing.T) {
	d := Dir(t.TempDir())
	wanted, other := hold(t, d, api.LeaseScheduledTest, "a"), hold(t, d, api.LeaseScheduledTest, "b")
	defer other.Release()
	limit, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	undisturbed, stopOther := other.UntilWanted(limit)
	defer stopOther()
	ctx, stop := wanted.UntilWanted(limit)
	defer stop()

	job := d.NewClaim(api.LeaseRun, "python", nil)
	defer job.Release()
	simtest.Check(t, job.Queue([]api.UUID{"a"}))
	<-ctx.Done()
	if !errors.Is(context.Cause(ctx), ErrWanted) || undisturbed.Err() != nil {
		t.Fatalf("the tests ended with %v and %v", context.Cause(ctx), undisturbed.Err())
	}
	if held, _ := job.Hold([]api.UUID{"a"}, State{}); held {
		t.Fatal("the GPU was granted before the test had cleared it")
	}
	wanted.Release()
	if held, err := job.Hold([]api.UUID{"a"}, State{}); !held {
		t.Fatalf("the GPU was refused (%v)", err)
	}
}

func TestAnUnlockedRecordNeedsItsVeryProcess(t *testing.T) {
	me := self()
	for p, want := range map[process]int{me: 1, {me.PID, me.StartTicks + 1, me.Namespace}: 0, {me.PID, me.StartTicks, "pid:[1]"}: 0} {
		d := Dir(t.TempDir())
		data, err := json.Marshal(record{ID: "old", Kind: api.LeaseRun, GPUs: []api.UUID{"a"}, Process: p})
		simtest.Check(t, errors.Join(err, os.WriteFile(filepath.Join(string(d), "old.lease"), data, 0o644)))
		hold(t, d, api.LeaseRun, "b").Release()
		files, _ := os.ReadDir(string(d))
		if leases, err := d.List(); len(leases) != want || len(files) != want {
			t.Errorf("%+v left %v and %v (%v)", p, leases, files, err)
		}
	}
}

func TestRacingClaimsNeverShareAGPU(t *testing.T) {
	d := Dir(t.TempDir())
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	holders := map[api.UUID]*atomic.Int32{"a": {}, "b": {}, "c": {}, "d": {}}
	var racers sync.WaitGroup
	for seed := range uint64(40) {
		racers.Go(func() {
			random, gpus := rand.New(rand.NewPCG(7, seed)), []api.UUID{"a", "b", "c", "d"}
			random.Shuffle(len(gpus), func(i, j int) { gpus[i], gpus[j] = gpus[j], gpus[i] })
			gpus = gpus[:1+random.IntN(len(gpus))]
			c := d.NewClaim(api.LeaseRun, "test", nil)
			defer c.Release()
			for {
				held, err := c.Hold(gpus, State{})
				if held {
					break
				}
				err = errors.Join(err, c.Queue(gpus), ctx.Err())
				state, readErr := c.State()
				if err = errors.Join(err, readErr); err != nil {
					t.Error(err)
					return
				}
				open := !slices.ContainsFunc(gpus, func(gpu api.UUID) bool { return len(state.Obstacles[gpu]) > 0 })
				c.Await(ctx, state, gpus, func() bool { return open })
			}
			for _, gpu := range gpus {
				if holders[gpu].Add(1) > 1 {
					t.Errorf("%s has two holders", gpu)
				}
				defer holders[gpu].Add(-1)
			}
			time.Sleep(2 * time.Millisecond)
		})
	}
	racers.Wait()
}

// BenchmarkLease is what a self-test of eight idle GPUs pays.
func BenchmarkLease(b *testing.B) {
	d := Dir(b.TempDir())
	for b.Loop() {
		_, err := d.NewClaim(api.LeaseSelftest, "test", nil).State()
		simtest.Check(b, err)
		hold(b, d, api.LeaseSelftest, "a", "b", "c", "d", "e", "f", "g", "h").Release()
	}
}
