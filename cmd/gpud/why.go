package main

import (
	"io"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format/when"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status/flight"
	"github.com/gpud/gpud/internal/status/why"
)

func whyCommand() *cli.Command {
	return &cli.Command{
		Name:  "why",
		Usage: "show what the GPUs were doing when a job died, and name the suspect",
		Description: "It reads what the daemon has recorded in the last week, and runs nothing on a GPU. With neither --at\n" +
			"nor --job it takes the last job that ended, or the last incident if that came later.\n\n" +
			"   gpud why --at 'yesterday 03:12'\n   gpud why --job 4411\n\n" +
			"Exit status: 1 if a suspect is a critical fault, 3 if the time or the job was not recorded, else 0.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "at", Usage: "look at `WHEN`: a time such as 03:12 or 'yesterday 03:12', an age such as 2h, or a date"},
			&cli.StringFlag{Name: "job", Usage: "look at the end of `ID`: a Slurm job, a pod, a container or a pid"},
			socketFlag(), jsonFlag(),
			switchFlag("verbose", "cut nothing to fit one screen"),
			switchFlag("strict", "exit 1 if a suspect is a warning, too"),
		},
		Action: runWhy,
	}
}

func runWhy(c *cli.Context) error {
	question, err := questionOf(c)
	if err != nil {
		return err
	}
	source, err := sourceOf(c)
	if err != nil {
		return err
	}
	question.Overrides = source.Settings.Overrides()
	daemon := newClient(c.Context)
	defer daemon.Close()
	past := source.Past(c.Context, daemon)
	question.Now = time.Now()
	record := flight.Open(source.Settings.StateDir.Path)
	answer, err := why.Ask(question, record, past)
	gaps := why.GapNotes(record.Gaps)
	if err != nil {
		printNotes(gaps...)
		return err
	}
	answer.Notes = append(answer.Notes, gaps...)
	answer.Host, _ = os.Hostname()
	exit := exitCodeOf(answer.Verdict, c.Bool("strict"))
	return printResult(c, exit, answer, func(w io.Writer) error { return render.Why(w, answer, c.Bool("verbose")) })
}

func questionOf(c *cli.Context) (why.Question, error) {
	q := why.Question{Job: strings.TrimSpace(c.String("job")), User: ordinaryUser()}
	switch {
	case c.IsSet("at") && c.IsSet("job"):
		return q, errcode.Usagef("--at and --job each choose the time. Give only one.")
	case c.IsSet("job") && q.Job == "":
		return q, errcode.Usagef("--job is empty. Give a Slurm job's id, a pod, a container or a pid.")
	case !c.IsSet("at"):
		return q, nil
	}
	now := time.Now()
	span, ok := when.Parse(c.String("at"), now)
	switch {
	case !ok:
		return q, badTime(c, "at")
	case span.Start.After(now):
		return q, errcode.Usagef("--at %q is %s, which has yet to come. Check the date and the zone.", c.String("at"), span.Start.Local().Format(time.DateTime+" MST"))
	case span.IsDay:
		q.Since, q.Until = span.Start, span.End
	default:
		q.At = span.Start
	}
	return q, nil
}

// ordinaryUser is empty for root, who asks about everyone's jobs.
func ordinaryUser() string {
	if os.Geteuid() == 0 {
		return ""
	}
	return owner.UserName(uint32(os.Geteuid()))
}
