package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
)

// argumentsOf takes the flags that follow an argument too, where the flag parser has stopped.
func argumentsOf(c *cli.Context) (args []string, err error) {
	for rest := c.Args().Slice(); len(rest) > 0; rest = rest[1:] {
		if args == nil || rest[0] == "-" || !strings.HasPrefix(rest[0], "-") {
			args = append(args, rest[0])
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(rest[0], "-"), "=")
		i := slices.IndexFunc(c.Command.Flags, func(f cli.Flag) bool { return f != cli.HelpFlag && slices.Contains(f.Names(), name) })
		if i < 0 {
			return nil, errcode.Usagef("cannot use %q. See '%s --help'.", rest[0], c.Command.HelpName)
		}
		if _, isSwitch := c.Command.Flags[i].(*cli.BoolFlag); isSwitch && !hasValue {
			value = "true"
			hasValue = true
		} else if !hasValue && len(rest) > 1 {
			value = rest[1]
			hasValue = true
			rest = rest[1:]
		}
		if !hasValue || c.Set(c.Command.Flags[i].Names()[0], value) != nil {
			return nil, errcode.Usagef("cannot use --%s %q. See '%s --help'.", name, value, c.Command.HelpName)
		}
	}
	return args, nil
}

// interruptibly gives way to a signal, which a read from a pipe or a terminal would not.
func interruptibly[T any](ctx context.Context, before string, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, &api.Problem{Code: api.ReasonInterrupted, Message: "interrupted before " + before + "."}
	case err := <-done:
		return value, err
	}
}
