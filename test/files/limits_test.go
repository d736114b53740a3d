package files_test

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/internal/simtest"
)

// A flood is input without an end: a start, and then ever more pieces.
type flood struct {
	name, command, start string
	piece                func(i int) string
	exit                 int
	words                string
}

func repeat(text string) func(int) string {
	block := strings.Repeat(text, 1+4096/len(text))
	return func(int) string { return block }
}

func numbered(format string) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, i+1) }
}

// bomb unpacks to a thousand times its size.
func bomb(text string) func(int) string {
	return repeat(gzipped(strings.Repeat(text, 1<<20)))
}

const opening = `{"schema":1,"level":"quick","verdict":"healthy","gpus":[`

// quickFloods are in the tests. BenchmarkLimits adds those that take seconds.
func quickFloods() []flood {
	return []flood{
		{"one line", "explain", "", repeat("a"), 2, "over 16 MiB"},
		{"one line, gzipped", "explain", "", bomb("a"), 2, "over 16 MiB"},
		{"events", "explain", "", numbered("NVRM: Xid (PCI:0000:4e:00): %d, x\n"), 2, "over 10000 different"},
		{"hosts", "explain", "", numbered("Apr  1 07:08:09 n%d kernel: NVRM: hello\n"), 2, "over 10000 different"},
		{"cards", "explain", "", func(i int) string {
			return fmt.Sprintf("n%d: [ 5.1] NVRM: GPU at PCI:0000:%02x:00: GPU-aa11\n", i/256, i%256)
		}, 2, "by line 114688"},
		{"colour codes", "report -", "", repeat("\x1b[m"), 2, "not text"},
		{"spaces", "report -", "{", repeat(" "), 2, "over 32 MiB"},
		{"spaces, gzipped", "report -", "", bomb(" "), 2, "over 32 MiB"},
		{"one report", "compare -", `{"host":"`, repeat("a"), 3, "over 16 MiB"},
		{"other text, gzipped", "compare -", "", bomb("a"), 3, "after 16 MiB"},
		{"other text in a report", "compare -", "{\n", repeat(strings.Repeat("a", 99) + "\n"), 3, "after 16 MiB"},
		{"empty GPUs", "compare -", opening + strings.Repeat("{},", 200_000) + "{}]}\n", repeat("a"), 3, "over 1024 GPUs"},
		{"values", "compare -", opening + strings.Repeat("[[]],", 200_000) + "{}]}\n", repeat("a"), 3, "over 500000 values"},
	}
}

// pour returns the command's peak memory in MB.
func (f flood) pour(t testing.TB) float64 {
	cmd := simtest.NewNode(t).Command(strings.Fields(f.command)...)
	in, err := cmd.StdinPipe()
	simtest.Check(t, err)
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	simtest.Check(t, cmd.Start())
	defer time.AfterFunc(3*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	_, err = io.WriteString(in, f.start)
	for i := 0; err == nil; i++ {
		_, err = io.WriteString(in, f.piece(i))
	}
	_ = cmd.Wait() // the status is checked
	simtest.Equal(t, f.command+", "+f.name, cmd.ProcessState.ExitCode(), f.exit)
	simtest.Holds(t, strings.Join(strings.Fields(out.String()), " "), f.words)
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

func TestEndlessInputIsRefused(t *testing.T) {
	for _, f := range quickFloods() {
		f.pour(t)
	}
}

func TestSettingsAtTheirLimit(t *testing.T) {
	r := readers(t)[0]
	n, full := r.node(t), r.clean+strings.Repeat("#", 1<<20-len(r.clean))
	n.Write("file", full)
	n.Expect(0, "critical", r.args...)
	for _, text := range []string{full + "#", strings.Repeat(gzipped(full), 2048)} {
		n.Write("file", text)
		r.refuses(t, n, "over 1 MiB")
	}
}

func BenchmarkLimits(b *testing.B) {
	gpus := strings.Repeat(`{"verdict":"healthy"},`, 7) + `{"verdict":"healthy"}]}` + "\n"
	for _, f := range append(quickFloods(),
		flood{"GPUs", "compare -", "", repeat(opening + gpus), 2, "over 250000 GPUs"},
		flood{"labels", "compare -", "", numbered("%d: {\n"), 2, "over 250000 GPUs or reports"},
		flood{"unfinished reports", "compare - --verbose", "", numbered(`%d: {"host":"` + strings.Repeat("a", 1<<20) + "\n"), 3, "128 MiB of unfinished"},
		flood{"long names", "compare -", "", repeat(opening + `{"serial":"` + strings.Repeat("a", 1<<20) + `",` + gpus[1:]), 2, "1 GiB"},
	) {
		b.Run(strings.Fields(f.command)[0]+"/"+f.name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(f.pour(b), "peak-MB")
			}
		})
	}
}
