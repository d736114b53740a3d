package kernlog

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// stage makes a host in boot "b" whose log is a plain file, and returns that file.
func stage(t *testing.T, records string) string {
	root := t.TempDir()
	t.Setenv("GPUD_HOST_ROOT", root)
	for name, text := range map[string]string{"proc/sys/kernel/random/boot_id": "b\n", "dev/kmsg": records} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(root, "dev/kmsg")
}

func TestLookResumes(t *testing.T) {
	stage(t, "4,5,1,-;NVRM: GPU at PCI:0000:4e:00: GPU-aa\n KEY=1\n12,6,1,-;"+head+"48, x\n4,7,1,c;"+lostLine+"\n")
	const named = "xid " + at + "uuid=GPU-aa xid=79"
	for from, want := range map[Cursor]string{
		{}: named, {"b", 7}: named, {"b", 8}: "", {"a", 99}: "boot; " + named, {"b", 2}: "log_gap count=3; " + named,
	} {
		batch, err := ReadOnce(from)
		if got := describe(t, batch.Events); err != nil || got != want || batch.Cursor != (Cursor{"b", 8}) {
			t.Errorf("from %v: %q to %v (%v), want %q", from, got, batch.Cursor, err, want)
		}
	}
}

func TestAnXidGluedToAnotherLineCounts(t *testing.T) {
	stage(t, "4,0,1,-;eth0: link mismatch"+lostLine+"\n4,1,1,-;tmpfs: Unknown parameter '"+head+"48, x'\n")
	if batch, err := ReadOnce(Cursor{}); err != nil || describe(t, batch.Events) != "xid "+at+"xid=79" {
		t.Errorf("%+v, %v", batch, err)
	}
}

func TestDoubtfulLinesFoldByWhatTheyWouldBe(t *testing.T) {
	stage(t, "4,0,1,-;port(1) down"+head+"31, x\n4,1,1,-;port(2) down"+head+"31, x\n4,2,1,-;at /a/"+lostLine+"\n4,3,1,-;at /a/NVRM: hello\n")
	batch, err := ReadOnce(Cursor{})
	if got := describe(t, batch.Events); err != nil || got != "doubtful_line count=2; doubtful_line" {
		t.Fatalf("%s, %v", got, err)
	}
	if believed, _ := AtFaceValue(batch.Events[1]); believed.Xid.Value != 79 {
		t.Errorf("at face value: %+v", believed)
	}
}

func TestUnreadableLogStillShowsTheReboot(t *testing.T) {
	_ = os.Remove(stage(t, ""))
	if batch, err := ReadOnce(Cursor{"a", 9}); err == nil || !strings.Contains(err.Error(), "dev/kmsg") || describe(t, batch.Events) != "boot" {
		t.Errorf("%+v, %v", batch, err)
	}
}

func TestReadingGoesOnAfterEPIPE(t *testing.T) {
	stage(t, "4,9,1,-;"+lostLine+"\n")
	f, err := open(Cursor{"b", 4})
	if err != nil {
		t.Fatal(err)
	}
	read := f.read
	f.read = func([]byte) (int, error) { f.read = read; return -1, unix.EPIPE }
	if err, got := f.drain(), describe(t, f.batch().Events); err != nil || got != "log_gap count=5; "+lost {
		t.Errorf("%s, %v", got, err)
	}
}

func TestFollowJoinsWhatComesInParts(t *testing.T) {
	before := "4,1,1,-;" + initFirst + "\n4,2,1,-;" + initSecond + "\n4,3,1,-;" + lostLine[:20]
	path := stage(t, before)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	var got []string
	err := Follow(ctx, Cursor{}, func(b Batch) {
		got = append(got, describe(t, b.Events))
		if len(got) > 1 {
			cancel()
		} else if err := os.WriteFile(path, []byte(before+lostLine[20:]+"\n"), 0o644); err != nil {
			t.Error(err)
		}
	})
	if err != nil || strings.Join(got, "|") != initFailed+"|"+lost {
		t.Errorf("%q, %v", got, err)
	}
}
