package shell

import (
	"maps"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

type variables map[string]string

func (v variables) lookup(name string) (string, bool) {
	value, set := v[name]
	return value, set
}

func (v variables) eval(t *testing.T, code string) variables {
	cmd := exec.Command("sh", "-c", `eval "$0" && /usr/bin/env -0`, code)
	cmd.Env = []string{}
	for name, value := range v {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v", code, err)
	}
	after := variables{}
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if name, value, _ := strings.Cut(entry, "="); name == visible || name == saved {
			after[name] = value
		}
	}
	return after
}

func TestRestoreUndoesExportWhateverTheValues(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	pieces := []string{"'", `"`, `\`, "\n", " ", ":", "$(false)", "`", "!", "*", "\xff", "\x01", "é", "0,1", unset}
	value := func() (text string) {
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for round := range 30 {
		states := []variables{[]variables{{}, {visible: ""}, {visible: value()}}[round%3]}
		for depth := range 1 + random.IntN(3) {
			next := value()
			states = append(states, states[depth].eval(t, Export(states[depth].lookup, next)))
			if states[depth+1][visible] != next {
				t.Fatalf("exported %q as %q", next, states[depth+1])
			}
		}
		for depth := len(states) - 1; depth > 0; depth-- {
			code, err := Restore(states[depth].lookup)
			if got := states[depth].eval(t, code); err != nil || !maps.Equal(got, states[depth-1]) {
				t.Fatalf("restored %q, want %q (%v)", got, states[depth-1], err)
			}
		}
	}
}

func TestRestoreRefusesADamagedStack(t *testing.T) {
	for _, stack := range []string{"", "30", "3:", "zz:", "00:"} {
		if code, err := Restore(variables{saved: stack}.lookup); err == nil {
			t.Errorf("%q gave %q", stack, code)
		}
	}
}
