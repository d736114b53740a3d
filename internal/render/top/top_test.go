package top

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status"
)

// loaded returns a node of busy cards with the widest readings that there are.
func loaded(gpus int) status.Live {
	live := status.Live{PollInterval: time.Second}
	live.Verdict = api.Healthy
	live.Time = time.Unix(1e9, 0)
	for i := range gpus {
		id := api.Identity{Index: i, UUID: api.UUID(fmt.Sprint("GPU-", i)), Name: api.Some("NVIDIA GB200")}
		live.GPUs = append(live.GPUs, api.GPUHealth{Identity: id, Outcome: api.Outcome{Verdict: api.Healthy}})
		live.Samples = append(live.Samples, api.Sample{
			Index: i, UUID: id.UUID, Time: live.Time, UtilizationPercent: api.Some(100), TensorActivityPercent: api.Some(71.0),
			MemoryUsedBytes: api.Some[uint64](150 << 30), MemoryFreeBytes: api.Some[uint64](36 << 30),
			PowerWatts: api.Some(1150.0), PowerLimitWatts: api.Some(1200.0), TemperatureCelsius: api.Some(80), SMClockMHz: api.Some(1965),
			ThrottlingMask: api.Some[uint64](0x80),
			Processes: api.Some([]api.Process{{
				PID: 4100 + i, Name: "pt_main_thread", Kind: "compute", MemoryBytes: api.Some(uint64(i+1) << 30),
				Owner: api.Owner{User: fmt.Sprint("user", 9-i), SlurmJob: "4242"}, Started: live.Time.Add(-3 * time.Hour),
			}}),
		})
	}
	return live
}

func screenOf(live status.Live, width, height int, keys ...string) string {
	m := newModel(time.Second)
	m.Update(tea.WindowSizeMsg{Width: width, Height: height})
	m.Update(live)
	for _, key := range keys {
		m.press(key)
		m.screen = m.draw()
	}
	return m.screen
}

func holds(t *testing.T, screen string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(ansi.Strip(screen)) {
			t.Errorf("no %q in:\n%s", pattern, ansi.Strip(screen))
		}
	}
}

func TestEightOfTheLargestCardsFitIn80By24(t *testing.T) {
	live := loaded(8)
	long := strings.Repeat("Drain the GPU. ", 20)
	live.GPUs[5].Findings = []api.Finding{{Diagnosis: api.Diagnosis{Severity: api.SeverityCritical, Summary: "it is on fire", Advice: long}}}
	live.Leases = []api.Lease{{Command: "trainer", User: "bob", GPUs: []api.UUID{"GPU-1"}, Since: time.Now()}}
	screen := screenOf(live, 80, 24)
	for i := range 8 {
		holds(t, screen, fmt.Sprint(i, ` healthy +100% +▇ +71%.* 150.0/186G.* 1150/1200W +80C 1965 power_brake$`))
	}
	holds(t, screen, `4107 user2 C +8 GiB +3 h pt_main_thread job 4242`, `critical +gpu 5: it is on fire`, `lease +trainer`)
	holds(t, screenOf(live, 80, 24, "tab", "tab"), `^ +.*Drain the GPU`)
}

func TestProcesses(t *testing.T) {
	holds(t, screenOf(loaded(3), 80, 24), `4100 .*\n.*4101 .*\n.*4102`)
	live := loaded(3)
	live.Samples[1].Processes.Value[0].User = "adam"
	holds(t, screenOf(live, 80, 24, "s"), `4102 .*\n.*4101 .*\n.*4100`, "sort: memory")
	holds(t, screenOf(live, 80, 24, "s", "s"), `4101 .*\n.*4102 .*\n.*4100`, "sort: user")
	holds(t, screenOf(live, 80, 24, "down", "enter"), `COMMAND.*\n.*4101 .*\n *\n`)

	live.Samples[0].Processes.Value = []api.Process{{PID: 7, Kind: "compute"}, {PID: 7, Kind: "graphics"}, {PID: 8, Kind: "mps", Gone: true}}
	live.Samples[2].Processes = api.Optional[[]api.Process]{}
	instance := api.Sample{Index: 1, UUID: "MIG-a", ParentUUID: "GPU-1", Processes: api.Some([]api.Process{{PID: 4101, Kind: "compute"}, {PID: 9, Kind: "compute"}})}
	live.Samples = append(live.Samples, instance)
	holds(t, screenOf(live, 80, 24), `COMMAND.*\n +0 +7 - +C\+G .*not visible.*\n +0 +8 - +M .*has ended.*\n +1 +9 .*\n +1 4101 .*\nThe processes of gpu 2 cannot be read`)
}

func TestASilentCardShowsNoOldValues(t *testing.T) {
	live := loaded(2)
	live.Samples[0].AgeSeconds = 4
	live.Samples[1].AgeSeconds = 12
	holds(t, screenOf(live, 80, 24), `0 healthy +100%`, `1 healthy +no answer for 12 s$`)
}

func TestGraphsKeepTime(t *testing.T) {
	h := history{interval: time.Second}
	for _, step := range []struct {
		at          time.Duration
		utilization int
		want        string
	}{
		{0, 0, "         ▁"},
		{1100, 100, "        ▁▇"},
		{1300, 50, "        ▁▄"}, // news replaces the newest point
		{2900, 100, "      ▁▄▇▇"},
		{8000, 0, " ▁▄▇▇    ▁"}, // after Ctrl-Z
		{-3600000, 50, "         ▄"},
	} {
		live := loaded(1)
		live.Time = live.Time.Add(step.at * time.Millisecond)
		live.Samples[0].UtilizationPercent = api.Some(step.utilization)
		h.add(nodeOf(live))
		simtest.Equal(t, fmt.Sprint("the graph at ", step.at), graph(h.of("GPU-0")[utilization], 10, 1)[0], step.want)
	}
	simtest.Equal(t, "a tall graph", strings.Join(graph([]float32{0, 0.5, 1, gap}, 4, 2), "|"), "  ▇ |▁██ ")
}

// Whatever the node, the size and the keys, the screen fits, and others' text holds no control code.
func TestAnyScreenFitsAndStaysText(t *testing.T) {
	styles := regexp.MustCompile("\x1b\\[[0-9;]*m")
	keys := rapid.SampledFrom([]string{"up", "down", "pgup", "pgdown", "home", "end", "tab", "shift+tab", "enter", "esc", "s"})
	rapid.Check(t, func(t *rapid.T) {
		live := loaded(rapid.SampledFrom([]int{0, 1, 2, 8, 20}).Draw(t, "GPUs"))
		text := "\x1b]0;x\a\u009b2J\r\n\u202e" + rapid.String().Draw(t, "text") + "漢字"
		live.Host = text
		live.Notes = []string{text}
		live.Leases = []api.Lease{{Command: text, User: text}}
		if len(live.GPUs) > 0 {
			live.GPUs[0].Name = api.Some(text)
			live.Samples[0].Processes.Value[0] = api.Process{Name: text, Kind: text, Owner: api.Owner{User: text, Pod: text}}
		}
		if len(live.GPUs) > 1 {
			live.Samples[1].Problem = &api.Problem{Message: text}
		}
		width := rapid.IntRange(1, 200).Draw(t, "width")
		height := rapid.IntRange(1, 60).Draw(t, "height")
		lines := strings.Split(screenOf(live, width, height, rapid.SliceOfN(keys, 0, 4).Draw(t, "keys")...), "\n")
		if len(lines) != height {
			t.Fatalf("%d lines", len(lines))
		}
		for _, line := range lines {
			if ansi.StringWidth(line) > width || strings.ContainsAny(styles.ReplaceAllString(line, ""), "\x1b\a\r\u009b\u202e") {
				t.Fatalf("%q", line)
			}
		}
	})
}

func BenchmarkDraw(b *testing.B) {
	m := newModel(time.Second)
	m.Update(tea.WindowSizeMsg{Width: 160, Height: 48})
	live := loaded(8)
	for b.Loop() {
		live.Time = live.Time.Add(time.Second)
		m.Update(live)
	}
}
