package host

import (
	"os"
	"testing"
)

func TestAProcessIsReadFromOurOwnProc(t *testing.T) {
	t.Setenv("GPUD_HOST_ROOT", t.TempDir())
	p := ProcessOf(os.Getpid())
	if owner, ok := p.Owner(); !ok || owner != os.Geteuid() {
		t.Errorf("the owner is %d (%v)", owner, ok)
	}
	if hasExited, err := p.HasExited(); hasExited || err != nil {
		t.Errorf("it has exited: %v (%v)", hasExited, err)
	}
}
