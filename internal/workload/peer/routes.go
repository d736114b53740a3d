package peer

import (
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

// Card is what judging needs to know of a GPU that took part.
type Card struct {
	Index int
	Model string
	// ActiveLinks and DownLinks count its NVLinks.
	ActiveLinks, DownLinks int
}

// describeWorseRoute says how a card's routes are worse than those between the others of its model, if they are.
// Cards with bridges, or in a mesh, have unlike routes by design, and so have no usual one.
func describeWorseRoute(card Card, cards []Card, links []Link) string {
	siblings := slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return c.Model != card.Model || c.Index == card.Index })
	isSibling := func(gpu int) bool { return slices.ContainsFunc(siblings, func(c Card) bool { return c.Index == gpu }) }
	var own []Link
	var theirs []Link
	for _, link := range links {
		switch {
		case !isSibling(link.To), link.Route == "", !link.Timed:
		case link.From == card.Index:
			own = append(own, link)
		case isSibling(link.From):
			theirs = append(theirs, link)
		}
	}
	if len(own) == 0 || len(theirs) == 0 {
		return ""
	}
	best := slices.MaxFunc(own, func(a, b Link) int { return routeRank(a.Route) - routeRank(b.Route) }).Route

	// Through NVSwitches every pair has the same route.
	if usual := usualSwitchedRoute(siblings, theirs); routeRank(best) < routeRank(usual) && best != suite.UncountedNVLinks {
		if suite.IsNVLink(best) {
			return fmt.Sprintf("this GPU's best route is %s, where the others have %s", best, usual)
		}
		return fmt.Sprintf("this GPU is off NVLink: its best route is %s, where the others have %s", best, usual)
	}
	// On a board that wires every pair, a card that drops off leaves links down on all the others.
	isMesh := len(siblings) >= 3 && !slices.ContainsFunc(theirs, func(l Link) bool { return !suite.IsNVLink(l.Route) })
	if isMesh && card.ActiveLinks == 0 && card.DownLinks > 0 && !slices.ContainsFunc(siblings, func(c Card) bool { return c.DownLinks == 0 }) {
		return fmt.Sprintf("this GPU is off NVLink: its best route is %s, where NVLink joins all the others", best)
	}
	return ""
}

// usualSwitchedRoute is the best route through NVSwitches that most of the cards have, or none.
func usualSwitchedRoute(cards []Card, links []Link) api.Route {
	best := map[int]api.Route{}
	for _, link := range links {
		if link.Switched && routeRank(link.Route) > routeRank(best[link.From]) {
			best[link.From] = link.Route
		}
	}
	routes := make([]api.Route, len(cards))
	for i, c := range cards {
		routes[i] = best[c.Index]
	}
	usual, _ := suite.Majority(routes)
	return usual
}

// routeRank orders routes by their NVLinks. All those over PCIe rank alike.
func routeRank(route api.Route) int {
	if !suite.IsNVLink(route) {
		return 0
	}
	return 1 + suite.NVLinksOf(route)
}
