package main

import (
	"context"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker/pause"
)

func socketFlag() cli.Flag {
	return &cli.StringFlag{Name: "socket", Usage: "the daemon's socket is at `PATH`", DefaultText: "from GPUD_SOCKET or the settings, else " + client.DefaultSocket}
}

func settingFlags(c *cli.Context) config.Flags {
	flags := config.Flags{}
	for _, name := range c.LocalFlagNames() {
		flags[name] = c.String(name)
	}
	return flags
}

// locateSocket puts the socket's path in the command's context.
func locateSocket(c *cli.Context) error {
	socket, err := config.Socket(settingFlags(c))
	if err != nil {
		return err
	}
	c.Context = pause.WithSocket(c.Context, socket)
	return nil
}

func newClient(ctx context.Context) *client.Client {
	return client.New(pause.Socket(ctx))
}

// askOrLook asks the daemon, and looks at the devices if it has no answer to give.
func askOrLook[T any](ctx context.Context, ask func(context.Context, *client.Client) (T, error), look func(context.Context) (T, error)) (T, error) {
	asking, cancel := context.WithTimeout(ctx, status.AnswerLimit)
	defer cancel()
	daemon := newClient(ctx)
	defer daemon.Close()
	value, err := ask(asking, daemon)
	switch code := errcode.Of(err); {
	case err == nil:
		return value, nil
	case code == api.ReasonNoDaemon, code == api.ReasonStarting:
	case code == "", code == api.ReasonOverLimit:
		fmt.Fprintln(os.Stderr, "gpud: reading the devices without the daemon:", format.Printable(err.Error()))
	default:
		return value, err
	}
	return look(ctx)
}
