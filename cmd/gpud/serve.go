package main

import (
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	_ "github.com/gpud/gpud/cmd/gpud/internal/timerslack" // for the daemon's CPU time
	"github.com/gpud/gpud/internal/daemon"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "run the daemon, which watches the GPUs and answers on a local socket",
		Description: "It stays in the foreground, and tests idle GPUs at its start and then hourly. It keeps no CUDA\n" +
			"context, and opens no TCP port unless given --metrics-address. SIGHUP reloads the settings.\n\n" +
			"The default paths need root. For a daemon of your own, set these for it and for the other commands:\n\n" +
			"   export GPUD_SOCKET=$HOME/gpud/gpud.sock GPUD_STATE_DIR=$HOME/gpud\n   gpud serve",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "config", Usage: "read the settings from `FILE`", DefaultText: "/etc/gpud/gpud.toml"},
			socketFlag(),
			&cli.StringFlag{Name: "poll-interval", Usage: "sample the GPUs every `DURATION`", DefaultText: "2s"},
			&cli.StringFlag{Name: "state-dir", Usage: "keep the history in `DIRECTORY`", DefaultText: "/var/lib/gpud"},
			expectFlag(),
			&cli.StringFlag{Name: "selftest-interval", Usage: "test each idle GPU every `DURATION`, or never with off", DefaultText: "1h"},
			&cli.StringFlag{Name: "metrics-address", Usage: "also serve /metrics and /healthz on TCP at `ADDRESS`, such as :9835", DefaultText: "off"},
			switchFlag("dcgm-metrics", "add dcgm-exporter's names and labels to /metrics"),
			&cli.StringFlag{Name: "log-level", Usage: "log from `LEVEL` up: debug, info, warn or error", DefaultText: "info"},
		},
		Action: func(c *cli.Context) error {
			// A panic, or the watchdog's SIGABRT, would exit 2 as wrong settings do, and systemd would not restart it.
			debug.SetTraceback("crash")
			// Each processor that the runtime uses costs memory and wake-ups, and a node may have hundreds.
			runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))
			// The heap is a few megabytes, so collecting it twice as often costs next to nothing.
			debug.SetGCPercent(50)
			return daemon.Serve(c.Context, settingFlags(c))
		},
	}
}
