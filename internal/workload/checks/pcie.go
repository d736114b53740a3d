package checks

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// checkPCIe catches a link that corrupts data, or that has trained down. Each
// direction is verified at its far end, so that it is named.
func checkPCIe(rng *rand.Rand) trial {
	seed := rng.Uint64()
	return func(r *run) (result api.Check, err error) {
		c := &copier{run: r, rng: harness.Random(seed, ""), result: suite.Passed(""), toGPU: math.Inf(1), toHost: math.Inf(1)}
		// 16 MiB reaches the link's rate on any real card, and pinning more takes long.
		size := min(16<<20, r.GPU.SMs<<19)
		if err := c.pinNearby(size); err != nil {
			return result, err
		}
		defer func() { err = cmp.Or(err, c.host.Free()) }()
		if c.device, err = r.AllocateWhole(size); err != nil {
			return result, err
		}
		defer func() { err = cmp.Or(err, c.device.Free()) }()
		err = c.measure()
		return c.result, err
	}
}

func (c *copier) pinNearby(bytes int) (err error) {
	var cpus []int
	if c.Card != nil {
		cpus, _ = c.Card.NearCPUs(c.report.PCI.Value)
	}
	var isFar bool
	c.host, isFar, err = harness.PinNear(cpus, bytes)
	if isFar {
		measure(&c.result, suite.FarMemory, 1)
	}
	return err
}

// maxExtraSeconds is the most that copies to the host may take which are made only to be timed.
const maxExtraSeconds = 2e-3

type copier struct {
	*run
	rng    *rand.Rand
	host   cuda.Pinned
	device harness.Region

	result api.Check
	// The fewest seconds, and the best link seen during a copy.
	toGPU, toHost float64
	link          nvml.Link
	extraSeconds  float64
	// best is what the driver says that the link can do.
	best  nvml.Link
	ports []host.PCIePort
}

func (c *copier) measure() error {
	c.ports = host.PortsAbove(c.report.PCI.Value)
	release, alone := c.hooks.TakeBus()
	defer release()
	var slow string
	// A link may need a moment under load to wake, so a slow one gets more rounds.
	for round := 0; round < 3 || slow != "" && round < 12; round++ {
		if err := c.roundTrip(); err != nil || c.result.Status == api.Fail {
			return err
		}
		if alone {
			slow = c.slowness()
		}
	}

	size := float64(len(c.host))
	c.result.Detail = fmt.Sprintf("to the GPU %s, to the host %s", format.Rate(size/c.toGPU), format.Rate(size/c.toHost))
	if !alone {
		c.notCovered("the link's speed, since another test held the bus")
		return nil
	}
	measure(&c.result, suite.ToGPURate, size/c.toGPU)
	measure(&c.result, suite.ToHostRate, size/c.toHost)
	if c.link.Rate() > 0 {
		c.describeLink()
	}
	if slow != "" {
		suite.FlagSlow(&c.result, slow, suite.ToGPURate, suite.ToHostRate)
	}
	return nil
}

func (c *copier) describeLink() {
	route := c.route()
	measure(&c.result, suite.LinkRate, route.narrowest.Rate())
	measure(&c.result, suite.LinkGeneration, c.link.Generation)
	measure(&c.result, suite.LinkWidth, c.link.Width)
	if route.narrowest == c.link {
		c.result.Detail += fmt.Sprintf(" (%v carries %s)", c.link, format.Rate(c.link.Rate()))
	} else {
		c.result.Detail += fmt.Sprintf(" (%v, behind a %v hop that carries %s)", c.link, route.narrowest, format.Rate(route.narrowest.Rate()))
	}
	if route.slot.Width > 0 {
		measure(&c.result, suite.SlotWidth, route.slot.Width)
	} else if c.link.Width < c.best.Width {
		c.notCovered("whether the slot has more than the %d lanes in use, of the card's %d", c.link.Width, c.best.Width)
	}
}

func (c *copier) route() route {
	return routeOf(c.ports, c.link, float64(len(c.host))/min(c.toGPU, c.toHost))
}

func (c *copier) roundTrip() error {
	there, back := kernels.RandomPattern(c.rng), kernels.RandomPattern(c.rng)
	there.Fill(c.host)
	// Copies from or to memory that is in the CPU's caches are slower. So the same data goes several times.
	for i := range 4 {
		isCopiedBack := i >= 2 && c.extraSeconds+c.toGPU < maxExtraSeconds
		if isCopiedBack {
			if err := c.downloadAgain(); err != nil {
				return err
			}
		}
		damage, err := c.upload(there)
		if damage.What != "" && isCopiedBack {
			c.ReportDamage(&c.result, harness.ReadHost(c.host, there), "copy to the host")
		}
		c.ReportDamage(&c.result, damage, "copy to the GPU")
		if err != nil || c.result.Status == api.Fail {
			return err
		}
	}

	if _, err := c.Write(c.device, back); err != nil {
		return err
	}
	if _, err := c.download(); err != nil {
		return err
	}
	c.readLink()
	c.VerifiedOperations += float64(len(c.host) / 8)
	c.ReportDamage(&c.result, harness.ReadHost(c.host, back), "copy to the host")
	return nil
}

// upload copies into poisoned memory, and verifies it there.
func (c *copier) upload(pattern kernels.Pattern) (harness.Damage, error) {
	if err := c.device.Start().Fill(0xa5, len(c.host)); err != nil {
		return harness.Damage{}, err
	}
	seconds, err := cuda.Timed(func() error { return c.host.StartUpload(c.device.Start()) })
	if err != nil {
		return harness.Damage{}, err
	}
	c.toGPU = min(c.toGPU, seconds)
	damage, _, err := c.Read(kernels.Verify, c.device, pattern)
	return damage, err
}

func (c *copier) download() (float64, error) {
	seconds, err := cuda.Timed(func() error { return c.host.StartDownload(c.device.Start()) })
	if err == nil {
		c.toHost = min(c.toHost, seconds)
	}
	return seconds, err
}

// downloadAgain times one more copy, of what the host has just sent. The next upload verifies it, which costs no time.
func (c *copier) downloadAgain() error {
	c.host[len(c.host)-1] ^= 0xff // so that a copy that stops short shows
	seconds, err := c.download()
	c.extraSeconds += seconds
	return err
}

// readLink follows a copy at once: an idle link takes far longer to slow down again.
func (c *copier) readLink() {
	if c.Card == nil || c.GPU.Integrated || c.Card.ChipToChip() {
		return
	}
	if link, err := c.Card.Link(); err == nil && link.Rate() > c.link.Rate() {
		c.link = link
	}
}

// slowness says what is wrong with the best that the link has done, if anything.
func (c *copier) slowness() string {
	if !c.report.SpeedsJudged || c.link.Rate() == 0 {
		return ""
	}
	route := c.route()
	if best, err := c.Card.MaxLink(); err == nil {
		c.best = best
		best = c.link.Expected(best, route.slot)
		if c.link.Rate() < best.Rate() {
			return fmt.Sprintf("the link stays at %v under load, where card and slot can do %v", c.link, best)
		}
	}
	floor := 35.0
	if !route.isWhole && route.narrowest == c.link {
		floor = 10 // a hidden hop may have a quarter of the link's rate
	}
	if c.result.Measurements[suite.FarMemory] == 0 && float64(len(c.host))/max(c.toGPU, c.toHost) < floor/100*route.narrowest.Rate() {
		return fmt.Sprintf("under %.0f%% of the link's rate, every time", floor)
	}
	return ""
}
