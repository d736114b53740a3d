// Package top is the screen of "gpud top". It shows what package status publishes, and decides nothing.
package top

import (
	"context"
	"errors"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
)

// Run shows what watch publishes at each interval, until the user quits, ctx ends or watch fails.
func Run(ctx context.Context, interval time.Duration, watch func(context.Context, func(status.Live)) error) error {
	// After each change the renderer wakes at this rate for a while.
	const framesPerSecond = 20
	profile := colorprofile.ASCII
	if render.HasColor(os.Stdout) {
		profile = colorprofile.ANSI
	}
	program := tea.NewProgram(newModel(interval), tea.WithColorProfile(profile), tea.WithFPS(framesPerSecond), tea.WithoutSignalHandler())

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watched := make(chan error, 1)
	go func() {
		watched <- watch(ctx, func(live status.Live) { program.Send(live) })
		program.Quit()
	}()
	_, err := program.Run()
	stop()
	return errors.Join(err, <-watched)
}

// A pane is a part of the screen that scrolls.
type pane int

const (
	gpuPane pane = iota
	processPane
	noticePane
	paneCount
)

type model struct {
	width, height int
	node          *node
	history       history

	focus pane
	// selected is the place of a card in the node's list.
	selected int
	// offsets holds the first line that each pane shows.
	offsets [paneCount]int
	// isZoomed gives the selected card the whole screen.
	isZoomed bool
	order    order

	// screen is what was last drawn, and heights how many lines each pane scrolls by.
	screen  string
	heights [paneCount]int
	// gpuPosition says which of the cards show, unless all do.
	gpuPosition string
}

func newModel(interval time.Duration) *model {
	return &model{history: history{interval: interval}}
}

func (m *model) Init() tea.Cmd {
	return nil
}

func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	var command tea.Cmd
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		m.width = message.Width
		m.height = message.Height
		if m.width == 0 || m.height == 0 { // as on a serial line
			command = func() tea.Msg { return tea.WindowSizeMsg{Width: 80, Height: 24} }
		}
	case status.Live:
		m.node = nodeOf(message)
		m.history.add(m.node)
	case tea.KeyPressMsg:
		command = m.press(message.String())
	default:
		return m, nil
	}
	m.screen = m.draw()
	return m, command
}

func (m *model) View() tea.View {
	view := tea.NewView(m.screen)
	view.AltScreen = true
	return view
}

func (m *model) press(key string) tea.Cmd {
	const allTheWay = 1 << 20
	page := max(1, m.heights[m.focus])
	switch key {
	case "q", "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	case "ctrl+l":
		return tea.ClearScreen
	case "up", "k":
		m.move(-1)
	case "down", "j":
		m.move(1)
	case "pgup":
		m.move(-page)
	case "pgdown", "space":
		m.move(page)
	case "home", "g":
		m.move(-allTheWay)
	case "end", "G":
		m.move(allTheWay)
	case "tab":
		m.focus = (m.focus + 1) % paneCount
	case "shift+tab":
		m.focus = (m.focus + paneCount - 1) % paneCount
	case "enter":
		m.isZoomed = !m.isZoomed
		m.focus = gpuPane
	case "esc":
		m.isZoomed = false
		m.focus = gpuPane
	case "s":
		m.order = (m.order + 1) % orderCount
		m.offsets[processPane] = 0
	}
	return nil
}

// move leaves it to draw, which knows the panes' sizes, to keep within bounds.
func (m *model) move(by int) {
	if m.focus == gpuPane {
		m.selected += by
	} else {
		m.offsets[m.focus] += by
	}
}
