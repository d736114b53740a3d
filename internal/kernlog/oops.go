package kernlog

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
)

// A trace is what the kernel's next dump of registers is about. The dump looks the same after
// an oops as after a warning or a stall, which a sound machine lives through.
type trace int

const (
	// traceUnknown lasts for good in a log from which grep has taken the headings.
	traceUnknown trace = iota
	traceFatal
	traceHarmless
)

var (
	oopsHeadings = []string{"BUG: kernel NULL pointer", "BUG: unable to handle", "kernel BUG at ", "Unable to handle kernel "}
	modules      = []string{"nvidia", "nvidia_uvm", "nvidia_modeset", "nvidia_drm", "nvidia_peermem", "nvidia_fs", "nvidia_vgpu_vfio"}
)

// follow reads a line of the kernel's own, and returns the kind of event that it is, if any.
func (t *trace) follow(line string) api.EventKind {
	starts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
	switch {
	case starts("RIP: "), starts("pc : "):
		// Only the first is where the fault was. Later ones are of code that was interrupted.
		was := *t
		if was == traceFatal {
			*t = traceHarmless
		}
		if was == traceHarmless || !isInDriver(line) {
			return ""
		}
		if was == traceUnknown {
			return api.EventDoubtfulLine
		}
		return api.EventDriverCrashed
	case slices.ContainsFunc(oopsHeadings, starts), countsAnOops(line):
		*t = traceFatal
	case starts("WARNING: "), strings.Contains(line, "BUG: soft lockup"), starts("CPU: ") && *t == traceUnknown:
		*t = traceHarmless
	}
	return ""
}

// countsAnOops recognises the "0000 [#1]" with which the kernel numbers an oops of any kind.
func countsAnOops(line string) bool {
	_, rest, _ := strings.Cut(line, " [#")
	count, rest := cutNumber(rest)
	return count.Valid && strings.HasPrefix(rest, "]")
}

// isInDriver reads "RIP: 0010:function+0x48/0x3a0 [module]", or Arm's "pc : " and the same. A build id may follow the module.
func isInDriver(line string) bool {
	place, module, _ := strings.Cut(strings.TrimSpace(afterLast(line, ">] ")), " [")
	module, isWhole := strings.CutSuffix(module, "]")
	module, _ = cutWord(module)
	return isWhole && !strings.Contains(place, "[") && slices.Contains(modules, module)
}

// kernelLine reads a line of the kernel's that holds none of the driver's messages. when gives its event.
func (p *parser) kernelLine(line string, when func() *api.Event) {
	line = strings.TrimSpace(line)
	if kind := p.trace.follow(line); kind != "" {
		e := when()
		e.Kind = kind
		e.Message = copyOf(line, maxMessageBytes)
		p.emit(e)
	}
}
