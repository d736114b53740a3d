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
		n := r.node(t)
		crlf := strings.ReplaceAll(r.clean, "\n", "\r\n")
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
			"BOM and CRLF":    "\ufeff" + crlf,
			"UTF-16LE":        wide(binary.LittleEndian, "\ufeff"+crlf),
			"UTF-16BE":        wide(binary.BigEndian, "\ufeff"+crlf),
			"colours":         regexp.MustCompile(`\w+`).ReplaceAllString(r.clean, "\x1b[1;34m${0}\x1b[0m"),
			"a web page":      strings.ReplaceAll(r.clean, " ", "\u00a0"),
			"gzip":            gzipped(r.clean),
			"bzip2":           packed(t, "bzip2", r.clean),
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
		cases := map[string]string{"not text": string(noise), "Copy it again": gzipped(r.clean)[:12]}
		if r.name != "explain" {
			cases["curly quotes"] = regexp.MustCompile(`"([^"]*)"`).ReplaceAllString(r.clean, "“$1”")
		}
		for words, text := range cases {
			n.Write("file", text)
			r.refuses(t, n, words)
		}
		simtest.Check(t, os.Chmod(n.Path("file"), 0))
		if os.Geteuid() != 0 && r.name != "settings" {
			r.refuses(t, n, "permission denied")
		}
		simtest.Check(t, os.Remove(n.Path("file")))
		simtest.Check(t, os.Mkdir(n.Path("file"), 0o755))
		r.refuses(t, n, "a directory")
	}
}

// Where text follows a format's header, the header alone has to give it away.
func TestOtherFormatsAreRefusedByName(t *testing.T) {
	for _, r := range readers(t) {
		n := r.node(t)
		for form, text := range map[string]string{
			"UTF-16LE with no BOM": wide(binary.LittleEndian, r.clean),
			"UTF-16BE with no BOM": wide(binary.BigEndian, r.clean),
			"UTF-32":               "\xff\xfe\x00\x00" + wide(binary.LittleEndian, wide(binary.LittleEndian, r.clean)),
			"gzip twice":           gzipped(gzipped(r.clean)),
			"bzip2 in gzip":        gzipped(packed(t, "bzip2", r.clean)),
			"xz":                   "\xfd7zXZ\x00\x00\x04\xe6\xd6\xb4\x46" + r.clean,
			"zstd":                 "\x28\xb5\x2f\xfd\x04\x58\x89\x03\x00" + r.clean,
			"lz4":                  "\x04\x22\x4d\x18\x64\x40\xa7\x71\x00\x00\x80" + r.clean,
			"zip":                  "PK\x03\x04\x0a\x00\x00\x00\x00\x00" + r.clean,
			"a binary journal":     "LPKSHHRH\x02\x00\x00\x00\x1c\x00\x00\x00\x01\x00\x00\x00" + r.clean,
		} {
			t.Log(r.name, form)
			n.Write("file", text)
			r.refuses(t, n, "Unpack or convert it first")
		}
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
	if os.Geteuid() == 0 {
		const nobody = 65534
		n = n.As(nobody)
	}
	n.Expect(2, `GPUD_EXPECT_GPUS: cannot use "many"`, "explain", "79")
}
