package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/kernlog"
)

// ExplainLog judges a saved kernel log. One that is incomplete cannot show that all is well.
func ExplainLog(log kernlog.Log, overrides Overrides) api.Explanation {
	var findings []api.Finding
	log.Events = Locate(log.Events, log.Beneath)
	for _, event := range log.Events {
		findings = AfterEvent(findings, event, overrides)
	}
	findings = AfterJobFaults(findings, log.JobFaults)
	notes := notesOnLog(log)
	e := api.Explanation{
		Verdict: OutcomeOf(findings...).Verdict, Findings: Incidents(findings),
		Events: slices.DeleteFunc(log.Events, func(e api.Event) bool { return e.Kind == api.EventBoot || e.Kind == api.EventDriverLoaded }),
		Lines:  log.Lines, UnparsedLines: log.Unparsed, ForeignLines: log.Foreign, Notes: notes,
	}

	clearedInDoubt := log.OutOfOrder > 0 && slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Cleared != nil })
	isIncomplete := !log.HasKernelLine || log.Damage != nil || log.Unparsed > 0 || log.ReportIsOpen
	if e.Verdict != api.Unhealthy && (isIncomplete || log.SMIFailure != "" || clearedInDoubt) {
		e.Verdict = api.Unknown
	}
	return e
}

// notesOnLog says what is missing from a log or wrong with it, and how to get a better one.
func notesOnLog(log kernlog.Log) (notes []string) {
	note := func(applies bool, pattern string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(pattern, args...))
		}
	}
	const saveIt = "Save the log straight to a file, as in: sudo dmesg > FILE"
	const needsRoot = "dmesg and journalctl may need sudo."
	switch {
	case log.Lines == 0:
		note(true, "the log is empty. %s", needsRoot)
	case log.Complaint != "":
		note(!log.HasKernelLine, "there is no line of the kernel's, but there is %q. %s", log.Complaint, needsRoot)
	default:
		note(!log.HasKernelLine, "there is no line of the kernel's. %s", saveIt)
	}
	note(log.ReportIsOpen, "the bug report is cut short, as when the driver hangs its script. Make it again with: sudo nvidia-bug-report.sh --safe-mode")
	note(log.SMIFailure != "", "nvidia-smi failed in the bug report: %q. Run 'gpud status' on that machine.", log.SMIFailure)
	note(log.Sources != nil, "a bug report quotes the log several times. This is from: %s.", strings.Join(log.Sources, ", "))
	note(log.Unparsed > 0, "could not read %s, cut short, wrapped or garbled. %s", format.Count(log.Unparsed, "Xid line"), saveIt)
	note(log.Wrapped > 0 && log.Unparsed == 0, "line %d looks like the rest of a wrapped line, so details may be missing. %s", log.Wrapped, saveIt)
	note(log.OutOfOrder > 0, "line %d is older than one before it, so what is cleared may be wrong. Give the oldest lines first; tac turns a log round.", log.OutOfOrder)
	note(log.Foreign > 0, "left out %s in the driver's form that a program wrote, not the kernel.", format.Count(log.Foreign, "line"))
	note(slices.ContainsFunc(log.Events, func(e api.Event) bool { return e.Component.Kind == api.ComponentPCIDevice }),
		"the log does not show which devices some of its errors concern. One from the start of the boot would.")
	note(slices.ContainsFunc(log.Events, LacksRate), "the log has no times, so the rate of its correctable errors cannot be judged. %s", saveIt)
	note(log.Damage != nil, "the log cannot be read past line %d (%v). Copy it again for the rest.", log.Lines, log.Damage)
	return notes
}
