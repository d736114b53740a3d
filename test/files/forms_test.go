package files_test

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"github.com/gpud/gpud/internal/simtest"
)

func wide(order binary.ByteOrder, text string) string {
	data, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
	return string(data)
}

func TestSavedFormsReadAsTheCleanFile(t *testing.T) {
	for _, r := range readers(t) {
		n, crlf := r.node(t), strings.ReplaceAll(r.clean, "\n", "\r\n")
		n.Write("file", "")
		empty := n.Run(r.args...)
		n.Write("file", r.clean)
		want := n.Run(r.args...)
		if want.Exit > 1 || want == empty {
			t.Fatalf("%s did not read the clean file: %+v", r.name, want)
		}
		for form, text := range map[string]string{
			"no last newline": strings.TrimSpace(r.clean),
			"CR":              strings.ReplaceAll(r.clean, "\n", "\r"),
			"Notepad":         "\ufeff" + crlf,
			"PowerShell":      wide(binary.LittleEndian, "\ufeff"+crlf),
			"UTF-16BE":        wide(binary.BigEndian, crlf),
			"colours":         regexp.MustCompile(`\w+`).ReplaceAllString(r.clean, "\x1b[1;34m${0}\x1b[0m"),
			"a web page":      strings.ReplaceAll(r.clean, " ", "\u00a0"),
			"gzip":            gzipped(r.clean),
		} {
			n.Write("file", text)
			if got := n.Run(r.args...); got != want {
				t.Errorf("%s, %s: exit %d\n%.1000s%s", r.name, form, got.Exit, got.Stdout, got.Stderr)
			}
		}
	}
}

func TestUnusableFilesNameTheCause(t *testing.T) {
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, r := range readers(t) {
		n := r.node(t)
		cases := map[string]string{"not text": string(noise), "Run: lz4cat FILE": "\x04\x22\x4d\x18....", "Copy it again": gzipped(r.clean)[:12]}
		if r.name != "explain" {
			cases["curly quotes"] = regexp.MustCompile(`"([^"]*)"`).ReplaceAllString(r.clean, "“$1”")
		}
		for words, text := range cases {
			n.Write("file", text)
			r.refuses(t, n, words)
		}
		if simtest.Check(t, os.Chmod(n.Path("file"), 0)); os.Geteuid() != 0 && r.name != "settings" {
			r.refuses(t, n, "permission denied")
		}
		simtest.Check(t, os.Remove(n.Path("file")))
		simtest.Check(t, os.Mkdir(n.Path("file"), 0o755))
		r.refuses(t, n, "a directory")
	}
}

func TestNamedPipe(t *testing.T) {
	for _, r := range readers(t) {
		n := r.node(t)
		n.Write("file", r.clean)
		want := n.Run(r.args...)
		simtest.Check(t, os.Remove(n.Path("file")))
		simtest.Check(t, syscall.Mkfifo(n.Path("file"), 0o644))
		go func() { _ = os.WriteFile(n.Path("file"), []byte(r.clean), 0) }() // a failure shows in the result
		simtest.Equal(t, r.name, n.Run(r.args...), want)
	}
}

func TestADoubtfulLogIsNotHealthy(t *testing.T) {
	n := simtest.NewNode(t)
	for words, log := range map[string]string{
		"line 2 is older":      lostLine + bootLine,
		"could not read 1 Xid": strings.Replace(lostLine, "NVRM: ", "NVRM:\n", 1),
		"wrapped":              strings.Replace(lostLine, "79", "7\n9", 1),
	} {
		n.Write("file", log)
		n.Expect(3, words, "explain", "file")
	}
}

func TestClosedSettingsLeaveTheEnvironmentInForce(t *testing.T) {
	n := simtest.NewNode(t)
	n.Env = append(n.Env, "GPUD_EXPECT_GPUS=many")
	simtest.Check(t, os.Chmod(n.Path("gpud.toml"), 0))
	cmd := n.Command("explain", "79")
	if os.Geteuid() == 0 {
		const nobody = 65534
		image, err := os.ReadFile(simtest.Binary()) // which may lie where only root can reach
		simtest.Check(t, err)
		simtest.Check(t, os.WriteFile(n.Path("gpud"), image, 0o755))
		simtest.Check(t, os.Chmod(n.Dir, 0o755))
		cmd.Path, cmd.SysProcAttr = n.Path("gpud"), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, _ := cmd.CombinedOutput()
	simtest.Holds(t, string(out), `GPUD_EXPECT_GPUS: cannot use "many"`)
}
