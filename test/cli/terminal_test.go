package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/internal/simtest"
)

// onTerminal returns all that gpud writes to a terminal 80 columns wide.
func onTerminal(t *testing.T, n *simtest.Node, args ...string) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = screen.Close() }()
	fd := int(screen.Fd())
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err != nil || unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0) != nil || unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: 80, Row: 24}) != nil {
		t.Fatal("cannot set up a terminal")
	}
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}

	cmd := n.Command(args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "TERM=xterm-256color"), terminal, terminal
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = terminal.Close()
	text, _ := io.ReadAll(screen) // it ends with an error, once gpud has closed its side
	_ = cmd.Wait()
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

var colours = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestAFailureDrawsTheCardOnATerminal(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1", "gpu 0 sms=18 faulty_sms=17 slow_sm=2 faulty_kernel=model")
	text := onTerminal(t, n, "selftest", "--only", "sm,model")
	plain := colours.ReplaceAllString(text, "")
	simtest.Holds(t, plain, "SM   0 ■ ■ S ■ ■ ■ ■ ■ ■ ■ ■ ■ ■ ■ ■ ■\n  SM  16 ■ X\n")
	for line := range strings.Lines(plain) {
		if len([]rune(line)) > 81 {
			t.Errorf("too wide: %s", line)
		}
	}
	if piped := n.Run("selftest", "--only", "model", "--verbose").Stdout; plain == text || strings.ContainsAny(piped, "\x1b■") {
		t.Errorf("on a terminal:\n%q\nin a pipe:\n%q", text, piped)
	}
}

func TestWhyFitsEightGPUsOnOneScreen(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t)
	simtest.Check(t, os.CopyFS(n.Path("state"), os.DirFS("../compat/testdata/recorder/1")))
	screen := colours.ReplaceAllString(onTerminal(t, n.With("TZ=America/New_York"), "why"), "")
	simtest.Holds(t, screen, "Sat 2026-02-28 22:12:00 EST", "gpu 0-4,6-7: full utilisation", "gpu 6: pcie_replays +12", "22:02:00 gpu 5: Xid 31", "not the hardware's")
	lines := strings.Split(screen, "\n")
	for _, line := range lines {
		if len([]rune(line)) > 80 || len(lines) > 40 {
			t.Fatalf("it does not fit:\n%s", screen)
		}
	}
}

func TestBurnRedrawsItsTableOnATerminal(t *testing.T) {
	t.Parallel()
	text := onTerminal(t, simtest.NewNode(t, "gpus 1"), "burn", "--duration", "1s")
	simtest.Holds(t, colours.ReplaceAllString(text, ""), "THROTTLING", "██████████  ", "\x1b[2A\x1b[J", "healthy: 1 GPU, burn")
}

// Lip Gloss would run "tmux info" as it is initialised, in every command.
func TestStartingAsksNothingOfTheTerminal(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t)
	n.Write("bin/tmux", "#!/bin/sh\necho ran > "+n.Path("tmux-ran"))
	simtest.Check(t, os.Chmod(n.Path("bin/tmux"), 0o755))
	text := onTerminal(t, n.With("TMUX=session", "PATH="+n.Path("bin")), "--version")
	if !strings.HasPrefix(text, "gpud version") || strings.Contains(text, "\x1b") || n.Read("tmux-ran") != "" {
		t.Errorf("it printed %q, and tmux %q", text, n.Read("tmux-ran"))
	}
}
