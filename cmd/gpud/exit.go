package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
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

// exitCodeOfProblems is for the commands that only read the cards. A nil problem is none.
func exitCodeOfProblems(problems []*api.Problem) exitCode {
	worst := api.Outcome{Verdict: api.Healthy}
	for _, problem := range problems {
		if problem != nil {
			worst = health.Worst(worst, errcode.Outcome(problem))
		}
	}
	return exitCodeOf(worst.Verdict, false)
}

// exitStatus reports an error that left a command with nothing else to report.
func exitStatus(err error, form outputForm) int {
	code, isReported := errors.AsType[exitCode](err)
	if err != nil && !isReported {
		code = printError(err, form)
	}
	if form == shellCode && code != exitHealthy {
		fmt.Println("false") // an eval of nothing would succeed
	}
	return int(code)
}

// errorJSON is an error as --json prints it.
type errorJSON struct {
	*api.Problem
	// UnknownGPU is the name given to --gpu that no GPU answers to.
	UnknownGPU string `json:"unknown_gpu,omitempty"`
}

func printError(err error, form outputForm) exitCode {
	problem, ok := errors.AsType[*api.Problem](err)
	if _, isHelp := errors.AsType[cli.ExitCoder](err); isHelp {
		problem = &api.Problem{Code: api.ReasonUsage, Message: strings.Replace(err.Error(), "No help topic for", "there is no help for", 1) + ". See 'gpud --help'."}
	} else if !ok {
		problem = &api.Problem{Code: api.ReasonFailed, Message: err.Error()}
	}

	outcome := errcode.Outcome(problem)
	switch form {
	case nagiosLine:
		line, code := render.Nagios(api.Report{Outcome: outcome})
		fmt.Println(line)
		return exitCode(code)
	case jsonObject:
		printed := errorJSON{Problem: problem}
		if unknown, ok := errors.AsType[*identity.UnknownGPUError](err); ok {
			printed.UnknownGPU = unknown.Name
		}
		_ = render.JSON(os.Stdout, map[string]any{"error": printed}) // standard error has it too
	}
	printNotes(problem.Message)
	if problem.Code == api.ReasonUsage {
		return exitUsage
	}
	return exitCodeOf(outcome.Verdict, false)
}
