//go:build integration

package slurm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// laterSlurmd has the faults of versions that Debian lacks: it unlinks the running slurmd's socket, and is silent without -D.
const laterSlurmd = `echo asked >>DIR/asked
[ -n "$SLURM_CONFIG_FETCH" ] || rm DIR/sack.socket
case " $* " in *" -D "*) exec %q "$@" ;; esac`

func TestSlurmdIsAskedOnceAndKeepsItsSocket(t *testing.T) {
	t.Parallel()
	c := start(t, layout{conf: []string{prolog, epilog}})
	c.script("bin/slurmd", fmt.Sprintf(laterSlurmd, simtest.Program(t, "slurmd")))
	c.Write("sack.socket", "in use")
	timesAsked := func() int { return strings.Count(c.Read("asked"), "asked") }

	together := []string{c.submit(one), c.submit(one)}
	simtest.Eventually(t, "both jobs have started", func() bool {
		return c.hasStarted(together[0]) && c.hasStarted(together[1]) || c.reason() != ""
	})
	c.end(c.run(one))
	simtest.Equal(t, "tested for the third job", c.touched(), "2")
	simtest.Equal(t, "times asked", timesAsked(), 1)
	simtest.Equal(t, "the socket", c.Read("sack.socket"), "in use")

	c.put("gres.conf", "Name=gpu File=DIR/nvidia[0-1]\nName=gpu File=DIR/nvidia3\nName=gpu File=DIR/nvidia2")
	c.end(c.run(one))
	simtest.Equal(t, "tested with another gres.conf", c.touched(), "3")
	simtest.Equal(t, "times asked with another gres.conf", timesAsked(), 2)
}

func TestAListThatDrainedIsNotKept(t *testing.T) {
	t.Parallel()
	c := start(t, layout{scenario: cards(1, 2, 3), detected: []int{0, 1, 2, 3}, conf: []string{prolog}})
	c.detect(1, 2, 3)
	simtest.Holds(t, c.refuse(one), "Slurm has 4, and the driver 3")

	c.SetScenario(cards(0, 1, 2, 3)...)
	c.detect(0, 1, 2, 3)
	c.update("State=RESUME")
	c.run(one)
	simtest.Equal(t, "tested once the card is back", c.touched(), "0")
}
