package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/errcode"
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
	explanation := health.ExplainLog(log, settings.Overrides())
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
