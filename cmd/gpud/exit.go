package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render"
)

// The exit statuses.
const (
	exitHealthy exitCode = iota
	exitUnhealthy
	exitUsage
	exitUnknown
)

// An exitCode ends a command that has said all it has to say.
type exitCode int

func (s exitCode) Error() string {
	return fmt.Sprint("exit status ", int(s))
}

func exitCodeOf(verdict api.Verdict, strict bool) exitCode {
	switch {
	case verdict == api.Unhealthy, verdict == api.Degraded && strict:
		return exitUnhealthy
	case verdict == api.Healthy, verdict == api.Degraded:
		return exitHealthy
	default:
		return exitUnknown
	}
}

// exitStatus reports an error that left a command with nothing else to report. The
// arguments say in what form, since they may not have been parsed.
func exitStatus(err error, args []string) int {
	if s, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(s)
	}
	problem, ok := errors.AsType[*api.Problem](err)
	if _, isHelp := errors.AsType[cli.ExitCoder](err); isHelp {
		problem = &api.Problem{Code: api.ReasonUsage, Message: strings.Replace(err.Error(), "No help topic for", "there is no help for", 1) + ". See 'gpud --help'."}
	} else if !ok {
		problem = &api.Problem{Code: api.ReasonFailed, Message: err.Error()}
	}

	outcome := errcode.Outcome(problem)
	if joined := strings.Join(args, "="); strings.Contains(joined, "-format=nagios") {
		line, code := render.Nagios(api.Report{Outcome: outcome})
		fmt.Println(line)
		return code
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.TrimSuffix(arg, "=true") == "--json" || arg == "-json" }) {
		_ = render.JSON(os.Stdout, map[string]any{"error": problem}) // standard error has it too
	}
	fmt.Fprintln(os.Stderr, "gpud:", format.Printable(problem.Message))
	if problem.Code == api.ReasonUsage {
		return int(exitUsage)
	}
	return int(exitCodeOf(outcome.Verdict, false))
}
