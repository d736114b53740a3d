package health

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/kernlog"
)

const (
	badSM   = "GPC 2, TPC 3, SM 1"
	otherSM = "GPC 5, TPC 1, SM 0"
	firstSM = "GPC 0, TPC 0, SM 0"
)

// crash is what the driver logs of a job that faults on some SMs. Only its last line names the process.
func crash(hour float64, name string, sms ...string) string {
	var log strings.Builder
	seconds := 100 + hour*3600
	pid := 1000 + int(hour*100)
	line := func(text string) {
		seconds += 0.002
		fmt.Fprintf(&log, "[%12.6f] NVRM: Xid (PCI:0000:1b:00): %s\n", seconds, text)
	}
	for _, sm := range sms {
		line("13, pid='<unknown>', name=<unknown>, Graphics SM Warp Exception on (" + sm + "): Out Of Range Address")
		line("13, pid='<unknown>', name=<unknown>, Graphics SM Global Exception on (" + sm + "): Multiple Warp Errors")
		line("13, pid='<unknown>', name=<unknown>, Graphics Exception: ESR 0x504730=0xe 0x504734=0x4")
	}
	line(fmt.Sprintf("43, pid=%d, name=%s, Ch 00000008", pid, name))
	return log.String()
}

func threePrograms(sms ...string) string {
	return crash(0, "trainer", sms...) + crash(1, "render", sms...) + crash(2, "solver", sms...)
}

func faultsIn(t *testing.T, text string) []kernlog.JobFault {
	t.Helper()
	log, err := kernlog.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return log.JobFaults
}

func TestOnlyDifferentJobsOnOneSMAreAWarning(t *testing.T) {
	const boot = "[    0.000000] Linux version 6.8.0\n"
	scattered := crash(0.1, "a", otherSM) + crash(0.2, "a", "GPC 1, TPC 1, SM 1") + crash(0.3, "a", "GPC 4, TPC 2, SM 0")
	for name, c := range map[string]struct {
		log    string
		isSeen bool
	}{
		"three programs":          {threePrograms(badSM), true},
		"with a flood between":    {crash(0, "a", badSM) + crash(1, "b", badSM) + crash(2, "x", firstSM, badSM) + crash(3, "c", badSM), true},
		"a log with no times":     {regexp.MustCompile(`\[.*\] `).ReplaceAllString(threePrograms(badSM), ""), true},
		"two programs":            {crash(0, "a", badSM) + crash(1, "b", badSM) + crash(2, "a", badSM), false},
		"one job's ranks":         {crash(0, "rank0", badSM) + crash(1, "rank1", badSM) + crash(2, "rank2", badSM), false},
		"one job's threads":       {crash(0, "python3.12", badSM) + crash(1, "pt_main_thread", badSM) + crash(2, "pt_autograd_0", badSM), false},
		"floods that begin alike": {threePrograms(badSM, otherSM), false},
		"kernels of one block":    {threePrograms(firstSM), false},
		"a card without GPC 0":    {threePrograms("GPC 1, TPC 0, SM 0"), false},
		"more than a day":         {crash(0, "a", badSM) + crash(13, "b", badSM) + crash(26, "c", badSM), false},
		"boots of unknown dates":  {crash(0, "a", badSM) + boot + crash(1, "b", badSM) + boot + crash(2, "c", badSM), false},
		"two cards":               {crash(0, "a", badSM) + crash(1, "b", badSM) + strings.ReplaceAll(crash(2, "c", badSM), ":1b:", ":2b:"), false},
		"chance":                  {crash(0, "a", badSM) + scattered + crash(1, "b", badSM) + crash(2, "c", badSM), false},
	} {
		faults := faultsIn(t, c.log)
		findings := AfterJobFaults(nil, faults)
		if isSeen := len(findings) > 0; isSeen != c.isSeen {
			t.Errorf("%s: got %+v", name, findings)
		} else if isSeen {
			f := AfterJobFaults(findings, faults)[0]
			if f.Severity != warning || !strings.Contains(f.Summary, badSM) || f.Count != 3 || !strings.Contains(f.Evidence[0], badSM) {
				t.Errorf("%s: got %+v", name, f)
			}
		}
	}
}

// liveFault is a whole one, so many hours after the start.
func liveFault(hour int, user string, sm kernlog.SM) kernlog.JobFault {
	when := time.Unix(1e9, 0).Add(time.Duration(hour) * time.Hour)
	return kernlog.JobFault{
		Card: api.Card{UUID: "GPU-a"}, Seen: api.Some(when), Clock: when, PID: 100 + hour, Process: "python", User: user,
		SM: api.Some(sm), HasException: true, HasEnded: true,
	}
}

func TestUsersOfOneProgramCountUntilAnAcknowledgement(t *testing.T) {
	var faults JobFaults
	var findings []api.Finding
	standing := ""
	for hour, user := range []string{"al", "al", "", "bo", "cy", "di", "ed", "flo"} {
		f := liveFault(hour, user, kernlog.SM{TPC: 1})
		faults, findings = faults.With(f).Judge(findings, f.Clock)
		standing += fmt.Sprint(len(findings))
		Acknowledge(findings, func(*api.Finding) bool { return true }, f.Clock.Add(time.Minute), "root", "")
	}
	if standing != "00001112" {
		t.Errorf("the counts of findings were %s", standing)
	}
}

func TestAFloodIsNotJudgedByItsFirstLines(t *testing.T) {
	sm := kernlog.SM{TPC: 1}
	first := liveFault(2, "cy", sm)
	first.HasEnded = false
	faults, findings := JobFaults{}.With(liveFault(0, "al", sm)).With(liveFault(1, "bo", sm)).With(first).Judge(nil, first.Clock)
	if findings != nil {
		t.Errorf("during it: %+v", findings)
	}
	later := first.Clock.Add(time.Minute)
	if _, findings := faults.With(liveFault(2, "cy", kernlog.SM{TPC: 2})).Judge(nil, later); findings != nil {
		t.Errorf("after the rest: %+v", findings)
	}
	if _, findings := faults.Judge(nil, later); len(findings) != 1 {
		t.Errorf("with no more to come: %+v", findings)
	}
}

func TestRepeatedFaultsAskForOneDeepTestADay(t *testing.T) {
	var faults JobFaults
	var tested []int
	for hour := range 60 {
		f := liveFault(hour, "al", kernlog.SM{})
		if hour < 30 {
			faults, _ = faults.With(f).Judge(nil, f.Clock)
		}
		if faults.WantsDeepTest("GPU-a", f.Clock) {
			tested = append(tested, hour)
			faults = faults.WithDeepTest("GPU-a", f.Clock)
		}
		if faults.WantsDeepTest("GPU-b", f.Clock) {
			t.Error("another card is to be tested")
		}
	}
	if got := fmt.Sprint(tested); got != "[2 27]" {
		t.Errorf("tested at hours %s", got)
	}
}
