package worker

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker/limits"
)

// A stray is a child that was killed, and may live on inside the driver.
type stray struct {
	*process
	work   work
	gpus   []int // none if it was in a call about the whole node
	step   string
	killed time.Time
}

// work groups the roles that make the same calls, and so would stick in the same place.
type work int

const (
	readingNVML work = iota
	listingCUDA
	computing
)

func workOf(role Role) work {
	switch role {
	case Sensor:
		return readingNVML
	case Devices:
		return listingCUDA
	default:
		return computing
	}
}

// strays keeps a long-lived parent from piling up children that nothing can kill.
type strays struct {
	mutex sync.Mutex
	all   []stray
}

var abandoned strays

// Abandoned lists the process ids of the children that were killed and still live.
func Abandoned() (pids []int) {
	for _, s := range abandoned.living() {
		pids = append(pids, s.cmd.Process.Pid)
	}
	return pids
}

func (l *strays) add(p *process, r Request, step Step) {
	s := stray{process: p, work: workOf(r.Role), gpus: indicesOf(r), step: step.Name, killed: time.Now()}
	if step.GPU.Valid {
		s.gpus = []int{step.GPU.Value}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.all = append(l.all, s)
}

func indicesOf(r Request) (indices []int) {
	if r.Index.Valid {
		return []int{r.Index.Value}
	}
	for _, gpu := range r.GPUs {
		indices = append(indices, gpu.Index)
	}
	return indices
}

func (l *strays) living() []stray {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.all = slices.DeleteFunc(l.all, stray.isDead)
	return slices.Clone(l.all)
}

func (s stray) isDead() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

// avoid refuses a request that would follow a stray, or has a sensor skip its card.
func (l *strays) avoid(ctx context.Context, r *Request) *api.Problem {
	wanted := indicesOf(*r)
	for _, s := range l.living() {
		isElsewhere := s.gpus != nil && wanted != nil && !slices.ContainsFunc(wanted, func(gpu int) bool { return slices.Contains(s.gpus, gpu) })
		if isElsewhere || s.work != workOf(r.Role) {
			continue
		}
		select {
		case <-s.exited:
		case <-time.After(time.Until(s.killed.Add(limits.Of(ctx).Kill))):
		case <-ctx.Done():
			return nvml.Explain(ctx.Err())
		}
		switch {
		case s.isDead():
		case s.gpus == nil:
			return s.problem(api.ReasonDriverHung, "the driver")
		case wanted != nil:
			return s.problem(api.ReasonGPUHung, "the GPU")
		default:
			if r.Stuck == nil {
				r.Stuck = map[int]*api.Problem{}
			}
			r.Stuck[s.gpus[0]] = s.problem(api.ReasonGPUHung, "the GPU")
		}
	}
	return nil
}

func (s stray) problem(code api.Reason, what string) *api.Problem {
	return &api.Problem{Code: code, Message: fmt.Sprintf(
		"%s hung: process %d is stuck in %s, and cannot be killed. See 'dmesg'; a reboot may be needed.", what, s.cmd.Process.Pid, s.step)}
}
