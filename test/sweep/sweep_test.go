// Package sweep breaks each driver call that gpud makes, in turn and in each way, under each command.
package sweep

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

var (
	sampleSize = flag.Int("cases", 40, "run so many of the cases, or with 0 all")
	sampleSeed = flag.Uint64("seed", 1, "choose the cases by this")
	realTime   = flag.Bool("real-time", false, "wait each hang out, and do not fast-forward it")
	only       = flag.String("only", "", "run only the cases whose names match this regular expression, such as /nvml")
)

// A fault is the words that stage it in a scenario.
type fault string

const (
	errs    fault = "return=999"
	isLost  fault = "return=15" // NVML's code; CUDA has none
	hangs   fault = "hang"
	crashes fault = "crash"
	absent  fault = "absent"
)

// A trial is one fault in one call, under one command.
type trial struct {
	setting
	command
	call
	fault
	// nth is 0 for each time that the call is made.
	nth int
	// clean is what the command says without the fault, and cleanTime how long that takes.
	clean     view
	cleanTime time.Duration
}

func TestSweep(t *testing.T) {
	trials := plan(t)
	chosen, err := regexp.Compile(*only)
	simtest.Check(t, err)
	trials = slices.DeleteFunc(trials, func(c trial) bool { return !chosen.MatchString(c.name()) })
	t.Log(len(trials), "cases")
	if *sampleSize > 0 {
		rand.New(rand.NewPCG(*sampleSeed, 0)).Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
		trials = trials[:min(*sampleSize, len(trials))]
	}
	turns := make(chan struct{}, runtime.NumCPU())
	var running sync.WaitGroup
	for _, c := range trials {
		turns <- struct{}{}
		endTurn := sync.OnceFunc(func() { <-turns })
		running.Go(func() {
			defer endTurn()
			t.Run(c.name(), func(t *testing.T) { c.run(t, endTurn) })
		})
	}
	running.Wait()
}

// plan runs each command cleanly to learn its calls, and demands that they add up to the simulator's list.
func plan(t *testing.T) (trials []trial) {
	all := functions(t)
	reached := map[string]bool{}
	var named []string
	for _, function := range all {
		named = append(named, "call "+function) // one that is not logged otherwise
	}
	for _, command := range commands {
		planned := map[string]bool{}
		for _, setting := range settings {
			n := setting.node(t, named)
			c := trial{setting: setting, command: command}
			started := time.Now()
			command.watch(t, n, func(v view) bool {
				c.clean = v
				c.cleanTime = time.Since(started)
				return tallyOf(n).most[call{"nvmlDeviceGetCount_v2", noGPU}] > laterPoll
			})
			if v := c.clean.gpus; v[bystander] != api.Healthy || command.computes && v[miscomputing] == api.Healthy {
				t.Fatalf("%s on a %s node, with no fault:\n%s", command.name, setting.name, c.clean.text)
			}
			calls := tallyOf(n)
			for _, function := range all {
				var isCalled bool
				c.call, isCalled = calls.target(function)
				if isCalled && !planned[function] {
					planned[function] = true
					reached[function] = true
					trials = append(trials, c.inEachWay(calls.most[c.call])...)
				}
			}
		}
	}
	for _, function := range all {
		if reached[function] == (neverCalled[function] != "") {
			t.Errorf("%s: reached is %v, and its excuse is %q. Add a command or a setting, or correct neverCalled.", function, reached[function], neverCalled[function])
		}
	}
	return trials
}

// laterPoll stands for the last call where their number depends on time.
const laterPoll = 2

// inEachWay also breaks only the last of repeated calls, which breaking all would never get to.
func (c trial) inEachWay(times int) (trials []trial) {
	if c.command.name == "serve" || c.command.name == "burn" {
		times = min(times, laterPoll)
	}
	for _, c.fault = range []fault{errs, isLost, hangs, crashes, absent} {
		if c.fault == isLost && (c.gpu == noGPU || !strings.HasPrefix(c.function, "nvml")) {
			continue
		}
		c.nth = 0
		trials = append(trials, c)
		if times > 1 && c.fault != absent {
			c.nth = times
			trials = append(trials, c)
		}
	}
	return trials
}

func (c trial) name() string {
	name := fmt.Sprint(c.command.name, "/", c.function, "/", c.fault)
	if c.nth > 0 {
		name += ",later"
	}
	return name
}

func (c trial) stage(t *testing.T) *simtest.Node {
	if c.fault == absent {
		return c.node(t, nil, c.function)
	}
	rule := fmt.Sprint("call ", c.function, " ", c.fault)
	if c.nth > 0 {
		rule += fmt.Sprint(" nth=", c.nth)
	}
	if c.gpu == noGPU {
		return c.node(t, []string{rule})
	}
	return c.node(t, []string{fmt.Sprint(rule, " gpu=", sound), fmt.Sprint(rule, " gpu=", miscomputing)})
}

func (c trial) run(t *testing.T, endTurn func()) {
	n := c.stage(t)
	if !*realTime {
		n.FastForwardHangs()
	}
	if c.fault == hangs { // from then on it only waits
		time.AfterFunc(c.cleanTime+100*time.Millisecond, endTurn)
	}
	var last view
	var unmet []string
	polls := 0
	c.watch(t, n, func(v view) bool {
		calls := tallyOf(n)
		struck := c.fault == absent || calls.most[c.call] >= max(c.nth, 1)
		if struck {
			polls++
		}
		last = v
		unmet = c.unmet(v, struck)
		alarms := c.falseAlarms(v)
		for _, alarm := range alarms {
			t.Error(alarm)
		}
		// A daemon gets a few polls to go wrong in, and has until its deadline to be right.
		return alarms != nil || polls > 2*laterPoll && unmet == nil
	})
	for _, complaint := range unmet {
		t.Error(complaint)
	}
	if made := tallyOf(n).most[c.call]; polls == 0 && made > 0 && made < c.nth {
		c.nth = made // how often some calls are made depends on time
		defer c.run(t, endTurn)
	} else if polls == 0 {
		t.Error("the fault was never met")
	}
	if t.Failed() {
		t.Logf("exit %d: %s", last.exit, last.text)
	}
	for _, pid := range tallyOf(n).pids {
		simtest.Eventually(t, fmt.Sprint("child ", pid, " has ended"), func() bool {
			environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
			return !strings.Contains(string(environment), n.Dir)
		})
	}
}
