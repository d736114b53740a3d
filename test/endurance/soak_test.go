package endurance

import (
	"context"
	"flag"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

var polls = flag.Int64("polls", 2000, "the length of the soak")

// A gauge is something that must stay flat. Go's heap and threads take a while to reach their working size, hence the slack.
type gauge struct {
	name  string
	read  func(daemon int) int
	slack int
}

func summed(pattern string) func(int) int {
	return func(daemon int) (sum int) {
		for _, pid := range append(childrenOf(daemon), daemon) {
			sum += len(inProc(pid, pattern))
		}
		return sum
	}
}

var gauges = []gauge{
	{"the daemon's KiB", func(daemon int) int { return residentKiB(daemon) }, 6 << 10},
	{"its children's KiB", func(daemon int) int { return residentKiB(childrenOf(daemon)...) }, 6 << 10},
	{"descriptors", summed("fd/*"), 3},
	{"threads", summed("task/*"), 6},
	{"processes", summed("stat"), 0},
}

type soak struct {
	*simtest.Node
	*meter
	requests, disruptions atomic.Int64
}

func TestSoakStaysFlat(t *testing.T) {
	t.Parallel()
	s := &soak{Node: newNode(t)}
	s.meter = stageMetered(s.Node, "gpus 1", "gpu 0 sms=2 memory=16M")
	s.Write("gpud.toml", "poll_interval = '1ms'")
	s.Serve()
	defer s.crowd()()

	s.disruptUntil(20)
	early := s.measureUntil(30)
	s.disruptUntil(60)
	s.measureUntil(90) // one sensor lives through these two, so that a leak of its own can show
	late := s.measureUntil(100)

	t.Logf("%d polls, %d requests, and %d each of self-tests, crashes and pauses", s.polls.Load(), s.requests.Load(), s.disruptions.Load())
	for i, g := range append(slices.Clone(gauges), gauge{name: "driver calls a poll", slack: 2}) {
		t.Logf("%s: %d, then %d", g.name, early[i], late[i])
		if late[i] > early[i]+g.slack {
			t.Errorf("%s grew", g.name)
		}
	}
	awaitCodes(s.Node, api.Healthy)
}

// crowd starts 10 followers, 20 scrapers and 20 other readers. Every other one keeps its connection.
func (s *soak) crowd() (stop func()) {
	ctx, cancel := context.WithCancel(s.T.Context())
	var clients sync.WaitGroup
	for i := range 10 {
		follower := s.NewClient()
		clients.Go(func() {
			for ctx.Err() == nil {
				stay, leave := context.WithTimeout(ctx, time.Second+time.Duration(i%2)*time.Hour)
				err := follower.FollowEvents(stay, time.Time{}, func(api.Event) error { return nil })
				if stay.Err() == nil {
					s.T.Error(err)
					cancel()
				}
				leave()
			}
		})
	}
	for i := range 40 {
		reader, path := simtest.HTTPClient(s.Dial), readRoutes[0]
		if i >= 20 {
			path = readRoutes[1+i%(len(readRoutes)-1)]
		}
		clients.Go(func() {
			defer reader.CloseIdleConnections()
			for ; ctx.Err() == nil; time.Sleep(time.Duration(200+5*i) * time.Millisecond) {
				if status, answer := simtest.Ask(reader, "GET", path, ""); status != http.StatusOK && status != http.StatusServiceUnavailable {
					s.T.Errorf("%s: %d %s", path, status, answer)
					return
				}
				s.requests.Add(1)
				if i%2 == 0 {
					reader.CloseIdleConnections()
				}
			}
		})
	}
	return func() {
		cancel()
		clients.Wait()
	}
}

func (s *soak) isBefore(percent int64) bool {
	return s.polls.Load() < *polls*percent/100
}

func (s *soak) letPoll(count int64) {
	goal := s.polls.Load() + count
	simtest.Eventually(s.T, "the polls go on", func() bool { return s.polls.Load() >= goal })
}

func (s *soak) disruptUntil(percent int64) {
	for ctx := s.T.Context(); s.isBefore(percent); s.disruptions.Add(1) {
		report, err := s.Client().Selftest(ctx, api.SelftestRequest{Only: []string{"reduce"}}, nil)
		simtest.Check(s.T, err)
		simtest.Equal(s.T, "the self-test", report.Verdict, api.Healthy)
		killSensors(s.Node)
		s.letPoll(200)
		_, err = s.Client().Pause(ctx, 0)
		simtest.Check(s.T, err)
		simtest.Check(s.T, s.Client().Resume(ctx))
		s.letPoll(400)
		awaitCodes(s.Node, api.Healthy)
	}
}

// measureUntil returns each gauge's median, and last the calls in a poll.
func (s *soak) measureUntil(percent int64) (medians []int) {
	readings, firstPoll, firstCall := make([][]int, len(gauges)), s.polls.Load(), s.calls.Load()
	for s.isBefore(percent) || len(readings[0]) < 9 {
		s.letPoll(20 + *polls/1000)
		for i, g := range gauges {
			readings[i] = append(readings[i], g.read(s.Daemon.Process.Pid))
		}
	}
	for _, values := range readings {
		slices.Sort(values)
		medians = append(medians, values[len(values)/2])
	}
	return append(medians, int((s.calls.Load()-firstCall)/(s.polls.Load()-firstPoll)))
}
