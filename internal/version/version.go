// Package version names this build of gpud.
package version

import "runtime/debug"

const module = "github.com/gpud/gpud"

// stamp is set by the Makefile.
var stamp string

// String returns the version, also where gpud is a library of another program.
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
