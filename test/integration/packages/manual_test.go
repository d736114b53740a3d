//go:build integration

package packages

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestManPageIsCleanAndHasAllThatHelpHas(t *testing.T) {
	tree := unpack(t, older, runtime.GOARCH, t.TempDir())
	var warnings strings.Builder
	cmd := exec.CommandContext(t.Context(), "man", "--warnings=w", "-l", tree+"/share/man/man1/gpud.1.gz")
	cmd.Env, cmd.Stderr = append(os.Environ(), "MANWIDTH=80", "LC_ALL=C.UTF-8"), &warnings
	page, err := cmd.Output()
	simtest.Check(t, err)
	simtest.Equal(t, "warnings", warnings.String(), "")
	simtest.Holds(t, string(page), "gpud v"+older, "2023-11-14", `eval "$(gpud select --export)"`, "(default: standard)")

	_, commands, _ := strings.Cut(run(t, tree+"/bin/gpud", "--help"), "COMMANDS:")
	names := regexp.MustCompile(`(?m)^   (\w+)  `).FindAllStringSubmatch(commands, -1)
	sections := strings.Split(string(page), "\n   gpud ")[1:]
	if len(names) == 0 || len(sections) != len(names) {
		t.Fatalf("there are %d sections for %d commands:\n%s", len(sections), len(names), page)
	}
	for i, name := range names {
		simtest.Equal(t, "the section's command", strings.Fields(sections[i])[0], name[1])
		for _, flag := range regexp.MustCompile(`(?m)^   (--[\w-]+)`).FindAllStringSubmatch(run(t, tree+"/bin/gpud", name[1], "--help"), -1) {
			if flag[1] != "--help" {
				simtest.Holds(t, sections[i], "\n       "+flag[1])
			}
		}
	}
}

// Each shell is typed at on a terminal, with its own means of finding the installed file. A stand-in gpud records the line.
func TestShellsComplete(t *testing.T) {
	lines := [][2]string{
		{"selft\t", "selftest"},
		{"--vers\t", "--version"},
		{"__m\t", "__m"},
		{"selftest --lev\tq\t", "selftest --level quick"},
		{"selftest --json --level d\t--form\tn\t", "selftest --json --level deep --format nagios"},
		{"selftest --level=st\t", "selftest --level standard"},
		{"selftest --level rep\t", "selftest --level rep"},
		{"selftest --seed rep\t", "selftest --seed rep"},
		{"selftest --only reduce,softm\t", "selftest --only reduce,softmax"},
		{"selftest --only=reduce,softm\t", "selftest --only reduce,softmax"},
		{"list --lev\t", "list --lev"},
		{"query --query-gpu name,driver_v\t", "query --query-gpu name,driver_version"},
		{"query --format cs\t", "query --format csv"},
		{"select --require coop\t", "select --require cooperative-launch"},
		{"serve --log-level w\t--config rep\t", "serve --log-level warn --config report.json"},
		{"serve --state-dir sta\t", "serve --state-dir state"},
		{"compare --strict rep\t", "compare --strict report.json"},
		{"completion z\t", "completion zsh"},
		{"run --cou\t2 -- train-a-m\trep\t", "run --count 2 -- train-a-model report.json"},
	}
	share := unpack(t, older, runtime.GOARCH, t.TempDir()) + "/share"
	bash := share + "/bash-completion/completions/gpud"
	run(t, tool(t, "lint/bin/shellcheck"), "--shell=bash", bash)
	for name, shell := range map[string]struct{ command, setup string }{
		"bash":        {"bash --norc -i", "source /usr/share/bash-completion/bash_completion"},
		"bash alone":  {"bash --norc -i", "source " + bash},
		"zsh":         {"zsh -f -i", "fpath+=" + share + "/zsh/site-functions; autoload compinit; compinit -u -D"},
		"zsh sourced": {"zsh -f -i", "autoload compinit; compinit -u -D; source " + share + "/zsh/site-functions/_gpud"},
		"fish":        {"fish -i", "set fish_autosuggestion_enabled 0"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			write(t, home+"/bin/gpud", "#!/bin/sh\necho \"$*\" >>\"$HOME/lines\"\n", 0o755)
			write(t, home+"/bin/train-a-model", "", 0o755)
			for _, file := range []string{"lines", "work/report.json", "work/state/file", "work/status.txt"} {
				write(t, home+"/"+file, "", 0o644)
			}
			// Without this directory fish starts to index every man page.
			write(t, home+"/.local/share/fish/generated_completions/.keep", "", 0o644)

			cmd := exec.CommandContext(t.Context(), "script", "-qc", "exec "+shell.command, "/dev/null")
			cmd.Dir, cmd.Env = home+"/work", []string{"HOME=" + home, "PATH=" + home + "/bin:/usr/bin:/bin", "TERM=xterm", "XDG_DATA_DIRS=" + share}
			keys, err := cmd.StdinPipe()
			simtest.Check(t, err)
			simtest.Check(t, cmd.Start())
			defer func() { _, _ = keys.Write([]byte("exit\n")); _ = cmd.Wait() }()

			enter := func(line string) string {
				before := read(t, home+"/lines")
				_, err := keys.Write([]byte(line + "\n"))
				simtest.Check(t, err)
				simtest.Eventually(t, "the shell runs "+line, func() bool { return read(t, home+"/lines") != before })
				// Shells differ in what they put after a flag, an item of a list and a directory.
				return strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(read(t, home+"/lines"), before), "=", " "), ",/\n")
			}
			enter(shell.setup + "; gpud")
			for _, line := range lines {
				simtest.Equal(t, strings.ReplaceAll(line[0], "\t", "<Tab>"), enter("gpud "+line[0]), line[1])
			}
		})
	}
}
