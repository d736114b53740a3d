package shell

import (
	"encoding/hex"
	"strings"
	"testing"
)

// FuzzRestore: whatever the stack holds, the code sets the two variables and does nothing else.
func FuzzRestore(f *testing.F) {
	for _, seed := range []string{"unset:", "27243b:unset:", ":'; exit 1; '", "30"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stack string) {
		code, err := Restore(variables{saved: stack}.lookup)
		if err != nil {
			return
		}
		want := variables{}
		state, rest, _ := strings.Cut(stack, ":")
		value, _ := hex.DecodeString(state)
		if state != unset {
			want[visible] = string(value)
		}
		if rest != "" {
			want[saved] = rest
		}
		// The shell's rules for quotes, since no fuzzer's text should reach a real one.
		var bare, quoted strings.Builder
		for i, inQuotes := 0, false; i < len(code); i++ {
			switch c := code[i]; {
			case c == '\'':
				inQuotes = !inQuotes
			case inQuotes:
				quoted.WriteByte(c)
			case c == '\\':
				i++
				quoted.WriteByte(code[i])
			default:
				bare.WriteByte(c)
			}
		}
		names := strings.NewReplacer("export ", "", "unset ", "", "=", "").Replace(bare.String())
		if names != visible+"; "+saved || quoted.String() != want[visible]+want[saved] {
			t.Errorf("%q gave %s", stack, code)
		}
	})
}
