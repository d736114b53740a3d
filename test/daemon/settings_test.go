package daemon

import (
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestBadSettingsNameTheirLine(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	for line, words := range map[string]string{
		"log_level = 'warn'\r\nLOG_LEVEL = 'info'": `line 3: "log_level" is set twice`,
		"[xid_severity]\r\n63 = 2":                 "line 3: there is no severity",
		`pol_interval = "1s"`:                      `line 2: there is no setting "pol_interval"`,
		`poll_interval = "soon"`:                   `line 2: cannot use "soon"`,
		`poll_interval = 5`:                        `line 2: cannot use "5"`,
		`poll_interval = 5s`:                       "line 2",
		`poll_interval = {}`:                       "line 2",
		`poll_interval.Duration = 0`:               "line 2",
		`log_level = "loud"`:                       "line 2: there is no log level",
		`log_level = [1]`:                          "line 2",
		`admin_group = "no such one"`:              "line 2: there is no group",
		`metrics_address = 9835`:                   `line 2: cannot use "9835" as an address`,
		`metrics_address = ":0"`:                   `line 2: cannot use ":0"`,
		`metrics_address = ":65536"`:               `line 2: cannot use ":65536"`,
		`metrics_address = "a b:1"`:                `line 2: cannot use "a b:1"`,
		`metrics_address = true`:                   "line 2: metrics_address takes text",
		`dcgm_metrics = "maybe"`:                   `line 2: "maybe" is neither on nor off`,
		`dcgm_metrics = [true]`:                    "line 2: dcgm_metrics is on or off",
		"s\x00o\x00":                               "not UTF-8",
		strings.Repeat("#", 1<<20):                 "over 1 MiB",
	} {
		n.Write("gpud.toml", "\ufeff# gpud\r\n"+line+"\r\n")
		n.Expect(2, words, "serve")
	}
	n.Write("gpud.toml", "")
	n.Expect(2, "cannot read the settings", "serve", "--config", "absent.toml")
	n.Expect(2, "--poll-interval: cannot use", "serve", "--poll-interval", "0s")
}

func pollSeconds(n *simtest.Node) float64 {
	samples, _ := n.Client().Samples(n.T.Context())
	return samples.PollIntervalSeconds
}

func TestFlagBeatsEnvironmentBeatsFile(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	n.Write("gpud.toml", "poll_interval = '3s'\nsocket = '"+n.Socket()+"'")
	n.Env = append(n.Env, "GPUD_POLL_INTERVAL=4s", "GPUD_SOCKET=")
	for want, args := range map[float64][]string{4: nil, 5: {"--poll-interval", "5s"}} {
		n.StartDaemon(args...)
		n.AwaitState(api.DaemonWatching)
		simtest.Equal(t, "interval", pollSeconds(n), want)
		n.StopDaemon(syscall.SIGTERM)
	}
}

func TestHangupReloadsOnlyGoodSettings(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1")
	reload := func(text, logged string) {
		n.Write("gpud.toml", text)
		simtest.Check(t, n.Daemon.Process.Signal(syscall.SIGHUP))
		simtest.Eventually(n.T, logged, func() bool { return strings.Contains(n.Read("gpud.log"), logged) })
		simtest.Equal(t, "interval", pollSeconds(n), 0.25)
		n.AwaitFresh(0)
	}
	reload("\ufeffpoll_interval = \"250ms\"\r\n", "settings reloaded")
	reload("poll_interval = '1h'\nnonsense = 1", "keeping the old settings")
}
