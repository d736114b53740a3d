package main

import (
	"context"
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
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/words"
)

func explainCommand() *cli.Command {
	return &cli.Command{
		Name:      "explain",
		Usage:     "say what a saved kernel log, or one Xid, means and what to do",
		ArgsUsage: "[FILE | XID]",
		Description: "It reads FILE, or standard input, as dmesg, journalctl or syslog wrote it: text or JSON,\n" +
			"gzipped or not. It needs no GPU. It exits 1 if a critical fault still stands at the log's end.\n\n" +
			"   sudo dmesg | gpud explain\n   gpud explain /var/log/kern.log.2.gz\n   gpud explain 79",
		Flags:  []cli.Flag{jsonFlag(), switchFlag("strict", "exit 1 if degraded")},
		Action: runExplain,
	}
}

func runExplain(c *cli.Context) error {
	args, err := explainArguments(c)
	if err != nil {
		return err
	}
	settings, err := config.LoadIfPermitted(nil)
	if err != nil {
		return err
	}
	if x, ok := explainNumber(strings.Join(args, " "), settings.Overrides()); ok {
		if c.Bool("json") {
			return afterPrinting(exitHealthy, render.JSON(os.Stdout, x))
		}
		return afterPrinting(exitHealthy, render.XidExplanation(os.Stdout, x))
	}
	if len(args) > 1 {
		return suite.Usagef("explain takes one file or one Xid, but got %d arguments. To join logs, the oldest first: zcat -f OLD NEW | gpud explain", len(args))
	}
	if len(args) == 0 && render.IsTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "Paste a kernel log, then press Ctrl-D. Or run: sudo dmesg | gpud explain")
	}
	log, err := readLog(c.Context, append(args, "-")[0])
	if err != nil {
		return err
	}
	explanation := explain(log, settings.Overrides())
	if c.Bool("json") {
		err = render.PrintableJSON(os.Stdout, explanation)
	} else {
		err = render.Explanation(os.Stdout, explanation)
	}
	return afterPrinting(statusOf(explanation.Verdict, c.Bool("strict")), err)
}

// explainArguments takes the flags that follow an argument too, where the flag parser has stopped.
func explainArguments(c *cli.Context) (args []string, err error) {
	for i, arg := range c.Args().Slice() {
		if i == 0 || !strings.HasPrefix(arg, "-") {
			args = append(args, arg)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !hasValue {
			value = "true"
		}
		if name != "json" && name != "strict" || c.Set(name, value) != nil {
			return nil, suite.Usagef("cannot use %q. See 'gpud explain --help'.", arg)
		}
	}
	return args, nil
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
		return health.ExplainSXid(int(number)), true
	}
	return health.ExplainXid(int(number), overrides), kind == "" || kind == "xid"
}

// readLog gives way to a signal, which a read from a pipe or a terminal would not.
func readLog(ctx context.Context, path string) (kernlog.Log, error) {
	var log kernlog.Log
	done := make(chan error, 1)
	go func() {
		var err error
		log, err = readLogFile(path)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return kernlog.Log{}, &api.Problem{Code: api.ReasonInterrupted, Message: "interrupted before the log's end."}
	case err := <-done:
		if err == nil {
			return log, nil
		}
		return log, unreadableLog(path, err)
	}
}

func readLogFile(path string) (kernlog.Log, error) {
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
	name, cause := strconv.Quote(path), err.Error()
	if path == "-" {
		name = "standard input"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		cause = pathErr.Err.Error() + ". Give a log file that you may read, or an Xid's number"
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		cause = "it is cut short. Copy it again"
	}
	return suite.Usagef("cannot read %s: %s", name, cause)
}

func explain(log kernlog.Log, overrides health.Overrides) api.Explanation {
	var findings []api.Finding
	for _, event := range log.Events {
		findings = health.AfterEvent(findings, event, overrides)
	}
	e := api.Explanation{
		Verdict: health.Verdict(findings), Findings: health.Incidents(findings),
		Events: slices.DeleteFunc(log.Events, func(e api.Event) bool { return e.Kind == api.EventBoot || e.Kind == api.EventDriverLoaded }),
		Lines:  log.Lines, UnparsedLines: log.Unparsed, ForeignLines: log.Foreign,
	}
	if log.Lines == 0 {
		e.Notes = append(e.Notes, "the log is empty. dmesg and journalctl may need sudo.")
	}
	if log.Unparsed > 0 {
		e.Notes = append(e.Notes, "could not read "+words.Count(log.Unparsed, "Xid line")+", cut short or garbled.")
	}
	if log.Foreign > 0 {
		e.Notes = append(e.Notes, "left out "+words.Count(log.Foreign, "line")+" in the driver's form that a program wrote, not the kernel.")
	}
	if log.Damage != nil {
		e.Notes = append(e.Notes, fmt.Sprintf("the log cannot be read past line %d (%v). Copy it again for the rest.", log.Lines, log.Damage))
		if e.Verdict != api.Unhealthy {
			e.Verdict = api.Unknown
		}
	}
	return e
}
