package why

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/status/flight"
	"github.com/gpud/gpud/internal/status/history"
)

var epoch = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

// states has a card's utilisation, its SM, tensor and DRAM activity, its NVLink traffic in GB/s and its power. A card that lacks one has -1.
var states = map[rune][6]float64{
	'W': {99, 90, 60, 40, 50, 650}, // works
	'.': {0, 0, 0, 0, 0, 70},       // is idle
	'S': {100, 15, 0, 0, 0, 130},   // spins in a collective
	'L': {100, 15, 0, 1, 200, 200}, // is in a collective that moves data
	'M': {100, 30, 0, 70, 0, 300},  // copies memory
	'T': {100, 40, 30, 1, 0, 300},  // multiplies from its cache
	'A': {100, 99, 0, 0, 0, 560},   // does arithmetic in registers
	's': {100, -1, -1, 0, -1, 130}, // spins, and has no activity readings
	'a': {100, -1, -1, 0, -1, 560}, // does arithmetic, and has none
}

// A story is a node's record and history.
type story struct {
	now       time.Time
	bootID    string
	intervals []flight.Interval
	processes []flight.Process
	past      status.Past
	question  Question
}

func card(index int) api.Identity {
	return api.Identity{Index: index, UUID: api.UUID(fmt.Sprint("GPU-", index)), PCI: api.Some(simtest.Slot(index) + ".0")}
}

// pass records minutes in which each card is in one state.
func (s *story) pass(minutes float64, cards string) *story {
	for range int(minutes * 6) {
		in := flight.Interval{Start: s.now, End: s.now.Add(flight.Step), BootID: s.bootID}
		for i, state := range cards {
			g := flight.GPU{Identity: card(i), Samples: 5, Readings: map[string]flight.Range{"power_limit_watts": {700}}}
			for j, key := range []string{utilization, "sm_activity_percent", tensorActivity, "memory_utilization_percent", LinkKeys()[0], "power_watts"} {
				if value := states[state][j]; value >= 0 {
					g.Readings[key] = flight.Range{value * []float64{1, 1, 1, 1, 1e9, 1}[j]}
				}
			}
			in.GPUs = append(in.GPUs, g)
		}
		s.intervals = append(s.intervals, in)
		s.now = in.End
		for i := range s.processes {
			if p := &s.processes[i]; !p.Ended && p.Kind == s.bootID {
				p.LastSeen = s.now
			}
		}
	}
	return s
}

// start gives job J the pid 100×J + G on gpu G. A process's kind holds its boot.
func (s *story) start(job int, user string, cards ...int) *story {
	for _, i := range cards {
		p := api.Process{PID: 100*job + i, Name: "python", Kind: s.bootID, Owner: api.Owner{User: user, SlurmJob: fmt.Sprint(job)}}
		s.processes = append(s.processes, flight.Process{Process: p, GPU: card(i).UUID, FirstSeen: s.now, LastSeen: s.now})
	}
	return s
}

// end takes a job or a pid.
func (s *story) end(id int) *story {
	for i := range s.processes {
		if p := &s.processes[i]; p.PID == id || p.PID/100 == id {
			p.Ended = true
		}
	}
	return s
}

func (s *story) xid(number, gpu, pid int) *story {
	e := history.NewEvent(api.EventXid, identity.CardOf(card(gpu)), s.now, fmt.Sprint("line of Xid ", number))
	e.Xid = api.Some(number)
	e.PID = api.Some(pid)
	s.past.Events = append(s.past.Events, e)
	return s.judge(health.AfterEvent(slices.Clone(s.past.Findings), e, nil))
}

func (s *story) warn(gpu int) *story {
	d := api.Diagnosis{Code: "overheating", Severity: api.SeverityWarning, Fault: api.FaultHardware, Action: api.ActionInspect, Summary: "heat", ClearsOn: []api.Remedy{api.RemedyReboot}}
	f := api.Finding{Diagnosis: d, Card: identity.CardOf(card(gpu)), FirstSeen: api.Some(s.now), LastSeen: api.Some(s.now), Evidence: []string{"at 91 C"}}
	return s.judge(append(slices.Clone(s.past.Findings), f))
}

func (s *story) judge(findings []api.Finding) *story {
	s.past.Events = append(s.past.Events, history.FindingEvents(s.past.Findings, findings, s.now)...)
	s.past.Findings = findings
	return s
}

func (s *story) reboot(isClean bool, down time.Duration) *story {
	s.intervals[len(s.intervals)-1].Stopped = isClean
	s.bootID += "+"
	s.now = s.now.Add(down)
	return s.judge(health.AfterEvent(slices.Clone(s.past.Findings), api.Event{Kind: api.EventBoot, LastSeen: api.Some(s.now)}, nil))
}

func (s *story) unread(reason api.Reason, minutes float64) *story {
	first := len(s.intervals)
	s.pass(minutes, "")
	for i := range s.intervals[first:] {
		s.intervals[first+i].Problem = &api.Problem{Code: reason, Message: string(reason)}
	}
	return s
}

// ask makes this the moment in question.
func (s *story) ask() *story {
	s.question.At = s.now
	return s
}

func (s *story) about(q Question) *story {
	s.question = q
	return s
}

func (s *story) Start() time.Time { return epoch }

func (s *story) Intervals(from, to time.Time) []flight.Interval { return within(s.intervals, from, to) }

func (s *story) CoarseIntervals(from, to time.Time) []flight.Interval { return s.Intervals(from, to) }

func (s *story) Activity(from, to time.Time) ([]flight.Process, []api.Event) {
	return slices.DeleteFunc(slices.Clone(s.processes), func(p flight.Process) bool { return !overlaps(p, from, to) }), nil
}

func (s *story) answer() (Answer, error) {
	s.question.Now = s.now
	// The daemon gives only the findings that stand.
	s.past.Findings = slices.DeleteFunc(s.past.Findings, func(f api.Finding) bool { return f.Cleared != nil })
	return Ask(s.question, s, s.past)
}

func begin() *story {
	return &story{now: epoch, bootID: "boot", past: status.Past{HasHistory: true}}
}

// training has job 1 at work on four cards.
func training() *story {
	return begin().start(1, "alice", 0, 1, 2, 3).pass(15, "WWWW")
}

func TestConclusions(t *testing.T) {
	job1 := Question{Job: "1"}
	twoJobs := func() *story { return begin().start(1, "alice", 0, 1).start(2, "bob", 2, 3).pass(15, "WWWW") }
	for _, c := range []struct {
		name  string
		story *story
		// want has the verdict, the conclusion and each suspect. words are in the suspects or the notes.
		want, words string
	}{
		{"a job that ends well", training().end(1).pass(3, "...."), "healthy nothing_stands_out", ""},
		{"a job that is killed", training().xid(45, 0, 100).end(1).pass(3, "...."), "healthy nothing_stands_out", ""},
		{"a bad address", training().xid(31, 2, 102).xid(43, 2, 102).end(1).pass(1, "...."), "healthy suspect job:2", "python (pid 102, user alice, job 1), on gpu 2"},
		{"the same Xid in an earlier job", begin().xid(31, 2, 7).pass(30, "....").start(1, "alice", 2).pass(5, "..W.").end(1), "healthy nothing_stands_out", ""},
		{"a bad address after an ECC error", training().xid(31, 0, 100).xid(48, 1, 101).end(1), "unhealthy suspect gpu:1 job:0", "line of Xid 48"},
		{"a fault that has been cleared since", training().xid(79, 3, 0).end(1).ask().pass(9, "....").reboot(true, time.Hour).pass(1, "...."), "unhealthy suspect gpu:3", "fallen off"},
		{"a fault from before the job", begin().xid(48, 1, 0).pass(30, "....").start(1, "alice", 1).pass(15, ".W..").end(1), "unhealthy suspect gpu:1", "since 2026"},
		{"a fault that was cleared before", begin().xid(48, 1, 0).pass(1, "....").reboot(true, 0).pass(30, "....").ask(), "healthy nothing_stands_out", ""},
		{"a fault that came later", training().ask().pass(5, "WWWW").xid(48, 1, 0), "healthy nothing_stands_out", ""},
		{"a warning that has been cleared since", training().warn(2).ask().pass(9, "WWWW").reboot(true, 0), "degraded suspect gpu:2", "at 91 C"},
		{"a warning beside a job's fault", training().warn(1).xid(13, 2, 102).end(1), "degraded suspect job:2 gpu:1", ""},
		{"a warning on the card of a job's fault", training().warn(2).xid(13, 2, 102).end(1), "degraded suspect gpu:2 job:2", ""},
		{"another job's card", twoJobs().xid(48, 3, 203).end(1).about(job1), "healthy nothing_stands_out", "did not use: gpu 3: Xid 48"},
		{"another card fails just after the last job", twoJobs().end(1).pass(1, "..WW").xid(48, 3, 203), "unhealthy suspect gpu:3", ""},
		{"another job on the same card", training().start(2, "bob", 0).xid(31, 0, 200).end(1).about(job1), "healthy nothing_stands_out", ""},
		{"a site's own severity", training().xid(31, 2, 102).end(1).about(Question{Overrides: health.Overrides{"xid_31": api.SeverityCritical}}), "unhealthy suspect job:2", ""},

		{"one rank stops", training().pass(10, "SS.S").end(1).pass(1, "...."), "healthy suspect awaited:2", "gpu 0-1,3 waited"},
		{"one rank dies", training().end(102).pass(10, "SS.S").end(1), "healthy suspect awaited:2", "had lost its process"},
		{"one rank works on", training().pass(10, "WSSS").end(1), "healthy suspect awaited:0", "went on working"},
		{"one rank faults, and the rest wait for hours", training().xid(31, 2, 102).end(102).pass(150, "SS.S").end(1), "healthy suspect job:2", "gpu 0-1,3 waited"},
		{"all ranks wait", training().pass(10, "SSSS").end(1), "healthy suspect elsewhere:-", "other nodes"},
		{"one rank is left waiting", training().pass(10, "..S.").end(1), "healthy suspect job:-", "gpu 0-1,3 did not"},
		{"an idle card of no job", begin().start(1, "alice", 0, 1, 2).pass(5, "WWW.").pass(5, "SSS.").ask(), "healthy suspect elsewhere:-", ""},
		{"a working card of another job", twoJobs().pass(5, "S.WW").ask(), "healthy suspect awaited:1", "was idle"},
		{"another job's hang", twoJobs().pass(5, "S.WW").end(2), "healthy nothing_stands_out", ""},
		{"no processes are listed", begin().pass(5, "WWW.").pass(5, "S.S.").ask(), "healthy suspect awaited:1", ""},
		{"a wait for a checkpoint", training().pass(3, ".SSS").pass(3, "WWWW").end(1), "healthy nothing_stands_out", ""},
		{"a short wait", training().pass(0.5, ".SSS").end(1), "healthy nothing_stands_out", ""},
		{"work of other kinds", training().pass(10, "LMTA").end(1), "healthy nothing_stands_out", ""},
		{"cards with no activity readings wait", training().pass(10, "ss.s").end(1), "healthy suspect awaited:2", ""},
		{"cards with no activity readings compute", training().pass(10, "aa.a").end(1), "healthy nothing_stands_out", ""},

		{"the node crashes under a job", training().reboot(false, 3*time.Hour).pass(5, "...."), "healthy suspect node:-", "without stopping the daemon"},
		{"the node is rebooted", training().ask().reboot(true, time.Minute).pass(5, "...."), "healthy suspect node:-", "shut down or rebooted"},
		{"the driver hangs", training().unread(api.ReasonDriverHung, 2).ask(), "unknown suspect driver:-", "driver_hung"},
		{"a pause", training().unread(api.ReasonPaused, 2).ask(), "unknown not_recorded", "paused"},
		{"before the record", training().about(Question{At: epoch.Add(-time.Hour)}), "unknown not_recorded", "The record starts at"},
		{"no daemon ran", training().reboot(true, time.Hour).ask(), "unknown not_recorded", "was not running"},
		{"an Xid with no record", training().reboot(true, time.Hour).xid(48, 0, 0), "unhealthy suspect gpu:-", "was not running"},
		{"a daemon that had just started", begin().pass(2, "WWWW").ask(), "healthy nothing_stands_out", "no readings from"},
	} {
		a, err := c.story.answer()
		simtest.Check(t, err)
		got, text := fmt.Sprint(a.Verdict, " ", a.Conclusion), strings.Join(a.Notes, " ")
		for _, s := range a.Suspects {
			index := "-"
			if s.Index.Valid {
				index = fmt.Sprint(s.Index.Value)
			}
			got += fmt.Sprint(" ", s.Kind, ":", index)
			text += fmt.Sprint(s.Name, s.Summary, s.Evidence, s.Advice)
		}
		if got != c.want || !strings.Contains(text, c.words) {
			t.Errorf("%s: got %q, want %q with %q in %s", c.name, got, c.want, c.words, text)
		}
	}
}

func TestTheMomentThatIsChosen(t *testing.T) {
	// Jobs 1 and 2 end after 15 and 20 minutes, and job 3 goes on.
	jobs := func() *story {
		return begin().start(1, "alice", 0).start(2, "bob", 1).start(3, "carol", 2).pass(15, "WWW").end(1).pass(5, ".WW").end(2).pass(70, "..W")
	}
	bare := jobs().start(4, "dave", 0, 1).pass(5, "WWW").end(400).pass(1, ".WW").end(401).start(5, "root", 0).pass(1, "W.W").end(5)
	for i := range bare.processes[3:] {
		bare.processes[3+i].SlurmJob = ""
	}
	bare.processes[5].Name = "gpud"
	inPod := jobs()
	inPod.processes[0].Owner = api.Owner{Pod: "train-0", Namespace: "ml", Container: "main"}
	for _, c := range []struct {
		name  string
		story *story
		want  string
	}{
		{"the last job", jobs(), "last_job 20m0s [1]"},
		{"the user's own", jobs().about(Question{User: "alice"}), "last_job 15m0s [0]"},
		{"a user with none", jobs().about(Question{User: "eve"}), "last_job 20m0s [1]"},
		{"a later incident", jobs().xid(48, 0, 0).pass(1, "..W"), "last_incident 1h30m0s"},
		{"a later note", jobs().xid(45, 0, 0), "last_job 20m0s [1]"},
		{"a day", jobs().xid(48, 0, 0).about(Question{Since: epoch, Until: epoch.Add(17 * time.Minute)}), "last_job 15m0s [0]"},
		{"ranks with no job, and then a self-test", bare, "last_job 1h36m0s [0 1]"},
		{"a running job", jobs().about(Question{Job: "3"}), "job 1h30m0s [2]"},
		{"a pid", jobs().about(Question{Job: "201"}), "job 20m0s [1]"},
		{"a pod", inPod.about(Question{Job: "ml/train-0"}), "job 15m0s [0]"},
		{"nothing", begin().pass(5, "."), "latest 5m0s"},
	} {
		a, err := c.story.answer()
		simtest.Check(t, err)
		got := fmt.Sprint(a.ChosenBy, " ", a.Time.Sub(epoch))
		if a.Job != nil {
			got += fmt.Sprint(" ", a.Job.GPUs)
		}
		simtest.Equal(t, c.name, got, c.want)
	}
	_, err := jobs().about(Question{Job: "9"}).answer()
	simtest.Equal(t, "an unknown job", errcode.Of(err), api.ReasonNotFound)
}

func TestReadingsAreThoseBeforeTheEnd(t *testing.T) {
	s := training().pass(0.5, "MMMM").end(1).pass(3, "....")
	for i, in := range s.intervals {
		in.GPUs[1].Counters = map[string]flight.Counter{"pcie_replays": {float64(2 * i), 2}, "energy_joules": {float64(i), 1}, "retired": {4}}
		in.GPUs[2].Readings["nvlinks.active"] = flight.Range{float64(18 - i/90)}
	}
	a, err := s.answer()
	simtest.Check(t, err)
	simtest.Equal(t, "power", a.GPUs[0].Readings["power_watts"], Reading{300, 475, 650})
	simtest.Equal(t, "rises", fmt.Sprint(a.GPUs[1].Rises), "map[pcie_replays:144]")
	simtest.Equal(t, "changes", fmt.Sprint(a.GPUs[2].Changes), "map[nvlinks.active:{18 17}]")
	graph := a.GPUs[0].UtilizationPercent
	simtest.Equal(t, "the graph's ends", [2]float64{graph[0].Value, graph[graphPoints-1].Value}, [2]float64{99, 0})
}
