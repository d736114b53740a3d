// Package top tests "gpud top" in a pseudo-terminal, by what a terminal emulator makes of its output.
package top

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

// A terminal has gpud running in it.
type terminal struct {
	t    *testing.T
	cmd  *exec.Cmd
	pty  *os.File
	done chan struct{}

	mutex    sync.Mutex
	emulator *vt.Emulator
	// written is all that gpud has sent.
	written strings.Builder
}

func start(t *testing.T, n *simtest.Node, width, height int, args ...string) *terminal {
	t.Helper()
	cmd := n.With("TERM=xterm-256color").Command(append([]string{"top"}, args...)...)
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	simtest.Check(t, err)
	term := &terminal{t: t, cmd: cmd, pty: file, done: make(chan struct{}), emulator: vt.NewEmulator(width, height)}
	go func() { _, _ = io.Copy(file, term.emulator) }() // its answers to queries
	go func() {
		_, _ = io.Copy(term, file) // it ends with an error, once gpud has closed its side
		_ = cmd.Wait()
		close(term.done)
	}()
	t.Cleanup(func() {
		<-term.done
		_ = file.Close()
	})
	return term
}

func (term *terminal) Write(data []byte) (int, error) {
	term.mutex.Lock()
	defer term.mutex.Unlock()
	term.written.Write(data)
	return term.emulator.Write(data)
}

func (term *terminal) screen() string {
	term.mutex.Lock()
	defer term.mutex.Unlock()
	return term.emulator.String()
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	_, err := term.pty.WriteString(keys)
	simtest.Check(term.t, err)
}

func (term *terminal) resize(width, height int) {
	term.t.Helper()
	term.mutex.Lock()
	defer term.mutex.Unlock()
	term.emulator.Resize(width, height)
	simtest.Check(term.t, pty.Setsize(term.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
}

// await returns the first screen that matches each of the patterns, and none of those that begin with "!".
func (term *terminal) await(patterns ...string) (screen string) {
	term.t.Helper()
	isMet := false
	defer func() {
		if !isMet {
			term.t.Logf("the screen was last:\n%s", screen)
		}
	}()
	wanted := map[*regexp.Regexp]bool{}
	for _, pattern := range patterns {
		pattern, isUnwanted := strings.CutPrefix(pattern, "!")
		wanted[regexp.MustCompile("(?m)"+pattern)] = !isUnwanted
	}
	simtest.Eventually(term.t, "the screen shows "+strings.Join(patterns, " and "), func() bool {
		screen = term.screen()
		for pattern, want := range wanted {
			if pattern.MatchString(screen) != want {
				return false
			}
		}
		isMet = true
		return true
	})
	return screen
}

// exits demands an exit status, and that the terminal is given back. It returns all that gpud wrote.
func (term *terminal) exits(status int) string {
	term.t.Helper()
	simtest.Eventually(term.t, "gpud ends", func() bool {
		select {
		case <-term.done:
			return true
		default:
			return false
		}
	})
	if got := term.cmd.ProcessState.ExitCode(); got != status || term.emulator.IsAltScreen() {
		term.t.Fatalf("gpud exited %d, want %d, and left:\n%s", got, status, term.screen())
	}
	return term.written.String()
}
