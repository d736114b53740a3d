package nvml

import (
	"cmp"

	"github.com/gpud/gpud/internal/host"
)

// BestOf returns the best link that a port can make.
func BestOf(p host.PCIePort) Link {
	return Link{p.MaxGeneration, p.MaxWidth}
}

// IsReal reports whether a port can be believed, given a rate that has passed through it. A virtual machine's may be made up.
func IsReal(p host.PCIePort, reached float64) bool {
	return !p.Emulated && BestOf(p).Rate() >= reached
}

// Slot returns the best that the slot of a card with this link can do. It is zero if the ports above the card hide that.
func (l Link) Slot(ports []host.PCIePort, reached float64) Link {
	if len(ports) == 0 || !IsReal(ports[0], reached) || ports[0].Width != l.Width {
		return Link{}
	}
	return BestOf(ports[0])
}

// Expected returns what this link should be under load, from the card's [Card.MaxLink] and its [Link.Slot].
// Many slots have fewer lanes than the card. Where that is hidden, only other cards of its model can tell.
func (l Link) Expected(best, slot Link) Link {
	return best.Joined(cmp.Or(slot, Link{best.Generation, l.Width}))
}

func slotOfCard(s *Sampler) result[Link] {
	return pacedAt(minutely, "slot", func(c *Card) (Link, error) {
		link, err := c.Link()
		if err != nil {
			return Link{}, err
		}
		return link.Slot(host.PortsAbove(s.id.PCI.Value), link.Rate()), nil
	})(s)
}

// rootPortGeneration gets the best generation of the CPU's port above the card. NVML has no call for it, so it is from sysfs.
func rootPortGeneration(s *Sampler) result[int] {
	if err := s.card.Err(); err != nil {
		return result[int]{err: err}
	}
	ports := host.PortsAbove(s.id.PCI.Value)
	if len(ports) == 0 {
		return result[int]{err: errUnsupported}
	}
	root := ports[len(ports)-1]
	if root.Emulated || root.MaxGeneration == 0 {
		return result[int]{err: errUnsupported}
	}
	return result[int]{value: root.MaxGeneration}
}
