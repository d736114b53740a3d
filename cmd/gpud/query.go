package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/render/query"
	"github.com/gpud/gpud/internal/status"
)

const processesFlag = "query-compute-apps"

const defaultFields = "index,name,memory.used,memory.total,utilization.gpu,temperature.gpu,power.draw"

func queryCommand() *cli.Command {
	return &cli.Command{
		Name:  "query",
		Usage: "print live values, as nvidia-smi --query-gpu does",
		Description: "It answers from the daemon's last sample. It reads the devices if no daemon runs, in a loop,\n" +
			"or for a field that the daemon does not keep. It exits 1 if a card is lost or hung.\n\n" +
			"   gpud query --fields index,memory.free --format csv,noheader,nounits\n" +
			"   gpud query --query-compute-apps=pid,user,used_memory\n" +
			"   gpud query --query-gpu=timestamp,power.draw.instant -lms 100 -f power.csv",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "fields", Aliases: []string{"query-gpu"}, Usage: "print these `FIELDS`", DefaultText: defaultFields},
			&cli.StringSliceFlag{Name: processesFlag, Usage: "print these `FIELDS` of each compute process"},
			&cli.StringSliceFlag{Name: "format", Usage: "print as `FORM`: csv, with noheader or nounits if you like"},
			&cli.StringSliceFlag{Name: "gpu", Aliases: []string{"i", "id"}, Usage: "only the GPUs in `LIST`: indices, UUIDs or their prefixes, PCI addresses"},
			&cli.StringFlag{Name: "loop", Aliases: []string{"l"}, Usage: "print again after `SECONDS`, until Ctrl-C; with no number, after 5"},
			&cli.StringFlag{Name: "loop-ms", Aliases: []string{"lms"}, Usage: "print again after `MILLISECONDS`, until Ctrl-C"},
			&cli.StringFlag{Name: "filename", Aliases: []string{"f"}, Usage: "write to `FILE`, in place of what it holds"},
			&cli.BoolFlag{Name: "list-gpus", Aliases: []string{"L"}, Usage: "print a line for each GPU and MIG instance", DisableDefaultText: true},
			switchFlag("list-fields", "show the names of all fields"),
			switchFlag("help-query-gpu", "show those names in nvidia-smi's form"),
			switchFlag("help-"+processesFlag, "show the names of a process's fields in that form"),
			timeoutFlag("1m"), socketFlag(), jsonFlag(),
		},
		Action: runQuery,
	}
}

func isQuery(args []string) bool {
	return len(args) > 1 && args[1] == "query"
}

// withQueryValues rewrites two of nvidia-smi's forms that the library cannot read: a bare -l,
// and a number that is joined to its flag, as in -i0 or -lms500.
func withQueryValues(args []string) []string {
	if !isQuery(args) {
		return args
	}
	args = slices.Clone(args)
	flags := queryCommand().Flags
	for i := 2; i < len(args); i++ {
		arg := args[i]
		isBare := i+1 == len(args) || strings.HasPrefix(args[i+1], "-")
		digits := strings.IndexAny(arg, "0123456789")
		switch {
		case isBare && (arg == "-l" || arg == "--loop"):
			args[i] = "--loop=5"
		case digits > 0 && slices.Contains([]string{"-i", "-l", "-lms"}, arg[:digits]):
			args[i] = arg[:digits] + "=" + arg[digits:]
		case takesValue(flags, arg):
			i++ // the value may look like a flag
		}
	}
	return args
}

func takesValue(flags []cli.Flag, arg string) bool {
	return strings.HasPrefix(arg, "-") && slices.ContainsFunc(flags, func(f cli.Flag) bool {
		_, isSwitch := f.(*cli.BoolFlag)
		return !isSwitch && slices.Contains(f.Names(), strings.TrimLeft(arg, "-"))
	})
}

// A queryPrinter prints the answer, or each of a loop's.
type queryPrinter struct {
	query.Query
	format                                query.Format
	gpus                                  []string
	ofProcesses, listsGPUs, isJSON, loops bool
	// path is empty for standard output. out is nil until there is an answer, so that a failure overwrites nothing.
	path string
	out  *os.File
	// exit is the last answer's, and warned is what was said of it.
	exit   exitCode
	warned string
}

func runQuery(c *cli.Context) error {
	switch {
	case c.Bool("list-fields"):
		return afterPrinting(exitHealthy, render.Fields(os.Stdout, query.Fields()))
	case c.Bool("help-query-gpu"):
		return printFieldList("query-gpu", query.Fields())
	case c.Bool("help-" + processesFlag):
		return printFieldList(processesFlag, query.ProcessFields())
	}
	p, err := queryPrinterOf(c)
	if err != nil {
		return err
	}
	interval, err := loopIntervalOf(c)
	if err != nil {
		return err
	}
	if interval > 0 {
		p.loops = true
		err = status.FollowValues(c.Context, interval, p.keys(), p.print)
	} else {
		err = p.printOnce(c)
	}
	if err != nil {
		return err
	}
	return afterPrinting(p.exit, nil)
}

func printFieldList(flag string, fields []query.Field) error {
	_, err := os.Stdout.WriteString(query.FieldList(flag, fields))
	return afterPrinting(exitHealthy, err)
}

func queryPrinterOf(c *cli.Context) (p *queryPrinter, err error) {
	p = &queryPrinter{
		gpus: listOf(c, "gpu"), ofProcesses: c.IsSet(processesFlag), listsGPUs: c.Bool("list-gpus"), isJSON: c.Bool("json"), path: c.String("filename"),
	}
	switch {
	case p.listsGPUs && (p.ofProcesses || p.isJSON || c.IsSet("fields") || c.IsSet("format")):
		err = errcode.Usagef("--list-gpus has one form, and takes no fields, --format or --json. Leave those out, or use --query-gpu=index,name,uuid.")
	case p.isJSON && c.IsSet("format"):
		err = conflictsWithJSON("format")
	case p.ofProcesses && c.IsSet("fields"):
		err = errcode.Usagef("--query-gpu and --%s each choose the rows. Give only one.", processesFlag)
	case c.IsSet("filename") && p.path == "":
		err = errcode.Usagef("the file's name is empty. Give one, or leave --filename out.")
	case p.listsGPUs:
		p.Query, err = query.Parse([]string{"index", "name", "uuid"})
	case p.ofProcesses:
		p.Query, err = query.ParseProcesses(listOf(c, processesFlag))
	case c.IsSet("fields"):
		p.Query, err = query.Parse(listOf(c, "fields"))
	default:
		p.Query, err = query.Parse(strings.Split(defaultFields, ","))
	}
	if err != nil {
		return nil, err
	}
	p.format, err = query.ParseFormat(listOf(c, "format"))
	return p, err
}

// loopIntervalOf returns 0 for a single answer.
func loopIntervalOf(c *cli.Context) (time.Duration, error) {
	const bits = 31
	seconds, secondsErr := numberOf(c, "loop", bits)
	milliseconds, millisecondsErr := numberOf(c, "loop-ms", bits)
	interval := time.Duration(seconds.Value)*time.Second + time.Duration(milliseconds.Value)*time.Millisecond
	switch err := cmp.Or(secondsErr, millisecondsErr); {
	case err != nil:
		return 0, err
	case seconds.Valid && milliseconds.Valid:
		return 0, errcode.Usagef("--loop and --loop-ms each give the interval. Give only one.")
	case (seconds.Valid || milliseconds.Valid) && interval == 0:
		return 0, errcode.Usagef("a loop's interval cannot be 0. Give 1 or more.")
	case interval > 0 && c.IsSet("timeout"):
		return 0, errcode.Usagef("--timeout is for a single answer. End a loop with Ctrl-C, or run it under timeout(1).")
	}
	return interval, nil
}

func (p *queryPrinter) keys() []string {
	if p.ofProcesses {
		return append(p.Keys(), "processes")
	}
	return p.Keys()
}

func (p *queryPrinter) printOnce(c *cli.Context) error {
	ctx, cancel, err := withTimeout(c, time.Minute)
	if err != nil {
		return err
	}
	defer cancel()
	var read status.Readings
	if p.HasExtras() {
		read, err = status.LocalValues(ctx, p.keys())
	} else {
		read, err = status.Values(ctx, newClient(ctx), p.IsLive() || p.ofProcesses, p.keys())
		warnIfDaemonStuck(read.Origin, read.DaemonErr)
	}
	if err != nil {
		return err
	}
	return p.print(read)
}

func (p *queryPrinter) print(read status.Readings) error {
	chosen, err := identity.Named(read.GPUs, p.gpus)
	if err != nil {
		return err
	}
	if err := p.open(); err != nil {
		return err
	}
	rows := query.Rows(read.GPUs, chosen, read.Samples.GPUs)
	err = p.write(read.GPUs, rows)
	p.format = p.format.WithoutHeader()

	var warnings string
	p.exit, warnings = problemsOf(rows, read.Samples.PollIntervalSeconds, p.ofProcesses)
	if warnings != p.warned {
		fmt.Fprint(os.Stderr, warnings)
	}
	p.warned = warnings
	if err != nil {
		return afterPrinting(p.exit, err)
	}
	return nil
}

func (p *queryPrinter) open() (err error) {
	switch {
	case p.out != nil:
	case p.path == "":
		p.out = os.Stdout
	default:
		if p.out, err = os.Create(p.path); err != nil {
			return errcode.Usagef("cannot write %q: %v. Give --filename another place.", p.path, errors.Unwrap(err))
		}
	}
	return nil
}

func (p *queryPrinter) write(all []api.GPU, rows []query.Row) (err error) {
	if p.listsGPUs {
		_, err = p.out.WriteString(query.GPUList(all, rows))
		return err
	}
	if p.ofProcesses {
		rows = query.ProcessRows(rows)
	}
	if !p.isJSON {
		_, err = p.out.WriteString(p.CSV(rows, p.format))
		return err
	}
	answer := map[string]any{}
	if p.ofProcesses {
		answer["processes"] = query.ProcessObjects(rows)
	} else {
		answer["gpus"], err = p.Objects(rows)
	}
	if err != nil {
		return err
	}
	if p.loops {
		return render.JSONLine(p.out, answer)
	}
	return render.JSON(p.out, answer)
}

// problemsOf returns the exit status, and lines that say what CSV has no room for.
func problemsOf(rows []query.Row, pollSeconds float64, needsProcesses bool) (exit exitCode, lines string) {
	var problems []*api.Problem
	for _, r := range rows {
		problem := r.GPU.Problem
		if why := r.Sample.Unavailable["processes"]; problem == nil && needsProcesses && why != "" {
			// No rows would pass for an idle GPU.
			problem = &api.Problem{Code: api.ReasonDriverError, Message: fmt.Sprintf("the driver does not list its processes (%s).", why)}
		}
		if problem != nil {
			lines += fmt.Sprintf("gpud: gpu %d: %s\n", r.GPU.Index, format.Printable(problem.Message))
			problems = append(problems, problem)
		} else if status.IsLate(r.Sample, pollSeconds) {
			lines += fmt.Sprintf("gpud: gpu %d is slow to answer, and its values are %.0f s old.\n", r.GPU.Index, r.Sample.AgeSeconds)
		}
	}
	return exitCodeOfProblems(problems), lines
}
