package top

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
)

// A node is one state, with each card joined to its samples.
type node struct {
	status.Live
	cards []card
}

type card struct {
	api.GPUHealth
	sample    api.Sample
	instances []api.Sample
	// unread says why the card has no current readings. Its sample is then empty, but for its last processes.
	unread string
}

func nodeOf(live status.Live) *node {
	n := &node{Live: live}
	for _, g := range live.GPUs {
		c := card{GPUHealth: g}
		for _, s := range live.Samples {
			switch {
			case s.Index != g.Index:
			case s.ParentUUID == "":
				c.sample = s
			default:
				c.instances = append(c.instances, s)
			}
		}
		c.unread = whyUnread(c.sample, live.PollInterval)
		if c.unread != "" {
			c.sample = api.Sample{Processes: c.sample.Processes}
		}
		n.cards = append(n.cards, c)
	}
	return n
}

// whyUnread keeps old values from passing for live ones in the 20 s before a silent card counts as hung.
func whyUnread(s api.Sample, pollInterval time.Duration) string {
	switch {
	case s.Problem != nil:
		return format.Printable(s.Problem.Message)
	case s.Time.IsZero():
		return "no readings"
	case status.IsLate(s, pollInterval.Seconds()):
		return "no answer for " + format.Span(s.AgeSeconds)
	}
	return ""
}

// model returns the name that all the cards share, if they do.
func (n *node) model() (name string, isShared bool) {
	var names []string
	for _, c := range n.cards {
		if c.Name.Valid && !slices.Contains(names, c.Name.Value) {
			names = append(names, c.Name.Value)
		}
	}
	return format.Printable(strings.Join(names, "")), len(names) == 1
}

// title names the host and its cards.
func (n *node) title() string {
	parts := []string{bold.Render(format.Printable(n.Host))}
	if name, isShared := n.model(); isShared {
		parts = append(parts, name)
	}
	if i := slices.IndexFunc(n.cards, func(c card) bool { return c.DriverVersion.Valid }); i >= 0 {
		parts = append(parts, faint.Render("driver "+format.Printable(n.cards[i].DriverVersion.Value)))
	}
	return strings.Join(parts, "  ")
}

// source says where the readings come from, and when.
func (n *node) source() string {
	var origin string
	switch {
	case n.Origin == status.Local:
		origin = faint.Render("no daemon")
	case n.Origin == status.LocalDaemonStuck:
		origin = render.StyleOf(api.Degraded).Render("daemon stuck")
	case n.PollInterval > 0:
		origin = faint.Render(fmt.Sprint("daemon, every ", n.PollInterval))
	default:
		origin = faint.Render("daemon")
	}
	return origin + "  " + n.Time.Local().Format(time.TimeOnly)
}

func (n *node) headline() string {
	return paint(n.Verdict) + ": " + render.Headline(n.Health)
}
