// Package shell writes the POSIX shell code that selects GPUs, and that undoes it.
package shell

import (
	"encoding/hex"
	"errors"
	"strings"

	"github.com/gpud/gpud/internal/format"
)

const (
	visible = "CUDA_VISIBLE_DEVICES"
	// saved is a stack of the earlier states, newest first, with a colon after each.
	// A state is "unset", or the value in hexadecimal.
	saved = "GPUD_SAVED_DEVICES"
	unset = "unset"
)

// Env looks a variable up, as os.LookupEnv does.
type Env func(name string) (value string, set bool)

// Export returns code that sets CUDA_VISIBLE_DEVICES, and saves its present state.
func Export(env Env, value string) string {
	state := unset
	if old, set := env(visible); set {
		state = hex.EncodeToString([]byte(old))
	}
	stack, _ := env(saved)
	return export(visible, value) + "; " + export(saved, state+":"+stack)
}

// Restore returns code that undoes the latest [Export].
func Restore(env Env) (string, error) {
	stack, _ := env(saved)
	if stack == "" {
		return "", errors.New(`there is nothing to restore. Use --restore once for each eval "$(gpud select --export)"`)
	}
	state, rest, whole := strings.Cut(stack, ":")
	code := "unset " + visible
	value, err := hex.DecodeString(state)
	if !whole || state != unset && (err != nil || strings.Contains(string(value), "\x00")) {
		return "", errors.New(saved + " is not as gpud left it. Unset it, and set " + visible + " by hand")
	} else if state != unset {
		code = export(visible, string(value))
	}
	if rest == "" {
		return code + "; unset " + saved, nil
	}
	return code + "; " + export(saved, rest), nil
}

func export(name, value string) string {
	return "export " + name + "=" + format.ShellQuote(value)
}
