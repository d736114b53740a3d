package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/textfile"
)

func explainCommand() *cli.Command {
	return &cli.Command{
		Name:      "explain",
		Usage:     "say what a saved kernel log, or one Xid, means and what to do",
		ArgsUsage: "[FILE | XID]",
		Description: "It reads FILE, or standard input, as dmesg, journalctl or syslog wrote it: text or JSON,\n" +
			"gzipped or not. It needs no GPU. It exits 1 if a critical fault still stands at the log's end,\n" +
			"and 3 if the log cannot tell.\n\n" +
			"   sudo dmesg | gpud explain\n   gpud explain /var/log/kern.log.2.gz\n   gpud explain 79",
		Flags:  []cli.Flag{jsonFlag(), switchFlag("strict", "exit 1 if degraded")},
		Action: runExplain,
	}
}

func runExplain(c *cli.Context) error {
	args, err := argumentsOf(c)
	if err != nil {
		return err
	}
	settings, err := config.LoadIfPermitted(nil)
	if err != nil {
		return err
	}
	if x, ok := explainNumber(strings.Join(args, " "), settings.Overrides()); ok {
		return printResult(c, exitHealthy, x, func(w io.Writer) error { return render.XidExplanation(w, x) })
	}
	if len(args) > 1 {
		return errcode.Usagef("explain takes one file or one Xid, but got %d arguments. To join logs, the oldest first: zcat -f OLD NEW | gpud explain", len(args))
	}
	if len(args) == 0 && render.IsTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "Paste a kernel log, then press Ctrl-D. Or run: sudo dmesg | gpud explain")
	}
	path := append(args, "-")[0]
	log, err := interruptibly(c.Context, "the log's end", func() (kernlog.Log, error) {
		log, err := readLog(path)
		if err != nil {
			err = unreadableLog(path, err)
		}
		return log, err
	})
	if err != nil {
		return err
	}
	explanation := explain(log, settings.Overrides())
	return printResult(c, exitCodeOf(explanation.Verdict, c.Bool("strict")), explanation, func(w io.Writer) error { return render.Explanation(w, explanation) })
}

// explainNumber understands "79", "Xid 79" and "SXid 20034". A file of such a name is read as "./79".
func explainNumber(text string, overrides health.Overrides) (x api.XidExplanation, ok bool) {
	const firstSXid = 10000
	text = strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimLeft(text, "sxid _:=")
	kind := strings.TrimRight(strings.TrimSuffix(text, digits), " _:=")
	number, err := strconv.ParseUint(digits, 10, 20)
	switch {
	case err != nil || number == 0:
		return x, false
	case kind == "sxid", kind == "" && number >= firstSXid:
		return health.ExplainSXid(int(number), overrides), true
	}
	return health.ExplainXid(int(number), overrides), kind == "" || kind == "xid"
}

func readLog(path string) (kernlog.Log, error) {
	if path == "-" {
		return kernlog.Read(os.Stdin)
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeDevice != 0 && path != os.DevNull && path != "/dev/stdin" {
		return kernlog.Log{}, errors.New("it is a device, and may never end. For this machine's log, run: sudo dmesg | gpud explain")
	}
	file, err := os.Open(path)
	if err != nil {
		return kernlog.Log{}, err
	}
	defer func() { _ = file.Close() }()
	return kernlog.Read(file)
}

func unreadableLog(path string, err error) error {
	name := strconv.Quote(path)
	cause := err.Error()
	if path == "-" {
		name = "standard input"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		cause = pathErr.Err.Error() + ". Give a log file that you may read, or an Xid's number."
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		cause = textfile.ErrCutShort.Error()
	}
	return errcode.Usagef("cannot read %s: %s", name, cause)
}

func explain(log kernlog.Log, overrides health.Overrides) api.Explanation {
	var findings []api.Finding
	log.Events = health.Locate(log.Events, log.Beneath)
	for _, event := range log.Events {
		findings = health.AfterEvent(findings, event, overrides)
	}
	findings = health.AfterJobFaults(findings, log.JobFaults)
	e := api.Explanation{
		Verdict: health.OutcomeOf(findings...).Verdict, Findings: health.Incidents(findings),
		Events: slices.DeleteFunc(log.Events, func(e api.Event) bool { return e.Kind == api.EventBoot || e.Kind == api.EventDriverLoaded }),
		Lines:  log.Lines, UnparsedLines: log.Unparsed, ForeignLines: log.Foreign,
	}
	note := func(applies bool, pattern string, args ...any) {
		if applies {
			e.Notes = append(e.Notes, fmt.Sprintf(pattern, args...))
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
	note(slices.ContainsFunc(log.Events, health.LacksRate), "the log has no times, so the rate of its correctable errors cannot be judged. %s", saveIt)
	note(log.Damage != nil, "the log cannot be read past line %d (%v). Copy it again for the rest.", log.Lines, log.Damage)

	clearedInDoubt := log.OutOfOrder > 0 && slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Cleared != nil })
	isIncomplete := !log.HasKernelLine || log.Damage != nil || log.Unparsed > 0 || log.ReportIsOpen
	if e.Verdict != api.Unhealthy && (isIncomplete || log.SMIFailure != "" || clearedInDoubt) {
		e.Verdict = api.Unknown
	}
	return e
}
