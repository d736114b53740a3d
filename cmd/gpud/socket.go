package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/config"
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

// sourceOf returns where a command gets the node's status. With an error in the settings, it still reaches the daemon.
func sourceOf(c *cli.Context) (status.Source, error) {
	settings, err := config.LoadIfPermitted(nil)
	return status.Source{
		Daemon: status.Remote(newClient(c.Context)), Settings: &settings, SettingsErr: err, Warn: func(message string) { printNotes(message) },
	}, err
}

// sourceDespiteSettings is for burn and bench, which an error in the settings does not stop.
func sourceDespiteSettings(c *cli.Context) status.Source {
	source, err := sourceOf(c)
	if err != nil {
		printNotes("going on despite an error in the settings: " + err.Error())
	}
	return source
}

func warnIfDaemonStuck(origin status.Origin, err error) {
	if origin == status.LocalDaemonStuck {
		printNotes("reading the devices without the daemon: " + err.Error())
	}
}
