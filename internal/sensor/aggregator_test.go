package sensor

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/worker"
)

func problem(code api.Reason) *api.Problem {
	return &api.Problem{Code: code}
}

// gpus returns a card and its MIG instances.
func gpus(index int, uuids ...api.UUID) (list []api.GPU) {
	for _, uuid := range uuids {
		g := nvml.Unreadable(index, nil)
		g.UUID = uuid
		list = append(list, g)
	}
	return list
}

func samples(index, celsius, count int) (list []api.Sample) {
	for range count {
		list = append(list, api.Sample{Index: index, TemperatureCelsius: api.Some(celsius)})
	}
	return list
}

// summary gives each GPU as UUID:TEMPERATURE:PROBLEM, without the parts that it lacks, and then what is said of the node.
func summary(v Readings) string {
	var words []string
	for i, g := range v.GPUs {
		word := cmp.Or(string(g.UUID), "?")
		if t := v.Samples[i].TemperatureCelsius; t.Valid {
			word += fmt.Sprint(":", t.Value)
		}
		if g.Problem != nil {
			word += ":" + string(g.Problem.Code)
		}
		if g.Problem != v.Samples[i].Problem {
			word += ":its sample disagrees"
		}
		words = append(words, word)
	}
	if v.Problem != nil {
		words = append(words, "node="+string(v.Problem.Code))
	}
	if v.CUDAProblem != nil {
		words = append(words, "cuda="+string(v.CUDAProblem.Code))
	}
	if v.NoXidEvents != nil {
		words = append(words, fmt.Sprint("no-xids=", v.NoXidEvents))
	}
	if v.Notes != nil {
		words = append(words, fmt.Sprint("notes=", len(v.Notes)))
	}
	return strings.Join(words, " ")
}

func TestAggregator(t *testing.T) {
	type event func(*aggregator)
	restart := (*aggregator).restart
	count := func(n int) event { return func(a *aggregator) { a.setCount(n) } }
	sample := func(index, celsius int, more bool) event {
		return func(a *aggregator) { a.setSamples(samples(index, celsius, 1), more) }
	}
	read := func(index int, uuids ...api.UUID) event {
		return func(a *aggregator) {
			a.setIdentity(gpus(index, uuids[0])[0])
			a.setAttributes(gpus(index, uuids...), true)
			a.setSamples(samples(index, 40, len(uuids)), false)
		}
	}
	unreadable := func(index int, code api.Reason) event {
		return func(a *aggregator) { a.setAttributes([]api.GPU{nvml.Unreadable(index, problem(code))}, false) }
	}
	identify := func(a *aggregator) { a.setIdentity(gpus(1, "b")[0]) }
	stall := func(a *aggregator) { a.setStalled(1, "a call") }
	hang := func(a *aggregator) { a.failCard(1, problem(api.ReasonGPUHung)) }
	lose := func(a *aggregator) {
		a.setSamples([]api.Sample{{Index: 1, Problem: problem(api.ReasonGPULost)}}, false)
	}
	noDriver := func(a *aggregator) { a.failNode(problem(api.ReasonNoDriver)) }
	noXids := func(a *aggregator) { a.setNoXidEvents(1) }
	wantCUDA := func(a *aggregator) { a.withCUDA = true }
	cudaStarts := func(a *aggregator) { a.setCUDA([]nvml.CUDADevice{{}}, nil) }
	cudaFails := func(a *aggregator) { a.setCUDA(nil, &worker.Failure{Problem: problem(api.ReasonFabricNotReady)}) }
	both := func(a *aggregator) {
		count(2)(a)
		read(0, "a")(a)
		read(1, "b")(a)
	}

	for _, c := range []struct {
		name   string
		events []event
		// want is the last readings that were published, and revision their Revision.
		want     string
		revision int
	}{
		{"nothing shows while a card is pending", []event{count(2), read(0, "a"), identify}, "", 0},
		{"all have been read", []event{both}, "a:40 b:40", 1},
		{"a sample keeps the revision", []event{both, sample(1, 50, false)}, "a:40 b:50", 1},
		{"a sample waits for those that follow it", []event{both, sample(0, 50, true)}, "a:40 b:40", 1},
		{"instances follow their card", []event{count(2), read(1, "b"), read(0, "a", "m", "n")}, "a:40 m:40 n:40 b:40", 1},
		{"instances share their card's problem", []event{count(2), read(0, "a"), read(1, "b", "m"), hang}, "a:40 b:40:gpu_hung m:40:gpu_hung", 2},
		{"a card that stalls at first holds up no other", []event{count(2), read(0, "a"), identify, stall}, "a:40 b:timeout", 1},
		{"a card that stalls later only ages", []event{both, stall}, "a:40 b:40", 1},
		{"a card that hangs before it has a name", []event{count(2), read(0, "a"), hang}, "a:40 ?:gpu_hung", 1},
		{"a lost card keeps its name and last values", []event{both, lose, unreadable(1, api.ReasonGPULost)}, "a:40 b:40:gpu_lost", 3},
		{"a card recovers", []event{both, hang, read(1, "b")}, "a:40 b:40", 4},
		{"a card that was never read recovers", []event{count(1), unreadable(0, api.ReasonGPULost), read(0, "a")}, "a:40", 3},
		{"another job's card is left out", []event{count(2), unreadable(0, api.ReasonDenied), read(1, "b")}, "b:40 notes=1", 1},
		{"all cards are others'", []event{count(1), unreadable(0, api.ReasonDenied)}, "node=denied notes=1", 1},
		{"the node's problem shows at once", []event{noDriver}, "node=no_driver", 1},
		{"it marks the cards last seen", []event{both, noDriver}, "a:40:no_driver b:40:no_driver node=no_driver", 2},
		{"and ends when they have been read again", []event{both, noDriver, restart, both}, "a:40 b:40", 3},
		{"the last readings stand through a restart", []event{both, restart, count(2), read(0, "x")}, "a:40 b:40", 1},
		{"a new count forgets the old cards", []event{both, restart, count(1), unreadable(0, api.ReasonGPULost)}, "?:gpu_lost", 2},
		{"a card without Xid events", []event{both, noXids}, "a:40 b:40 no-xids=[1]", 1},
		{"CUDA is waited for", []event{wantCUDA, restart, both}, "", 0},
		{"but not for long", []event{wantCUDA, restart, both, (*aggregator).stopWaitingForCUDA}, "a:40 b:40 cuda=starting notes=1", 1},
		{"CUDA fails", []event{wantCUDA, restart, both, cudaFails}, "a:40 b:40 cuda=fabric_not_ready notes=1", 1},
		{"CUDA's last answer outlasts a failure", []event{wantCUDA, restart, both, cudaStarts, cudaFails}, "a:40 b:40", 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			var last Readings
			a := &aggregator{publish: func(v Readings) { last = v }}
			for _, e := range c.events {
				e(a)
			}
			simtest.Equal(t, "readings", summary(last), c.want)
			simtest.Equal(t, "revision", last.Revision, c.revision)
		})
	}
}
