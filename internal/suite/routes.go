package suite

import (
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

// UncountedNVLinks is a route over NVLink whose links the driver does not show.
const UncountedNVLinks api.Route = "NV"

// IsNVLink reports whether a route is over NVLink.
func IsNVLink(route api.Route) bool {
	return strings.HasPrefix(string(route), string(UncountedNVLinks))
}

// NVLinksOf counts a route's NVLinks. It gives 0 if there are none, or they are not counted.
func NVLinksOf(route api.Route) int {
	count, _ := strconv.Atoi(strings.TrimPrefix(string(route), string(UncountedNVLinks)))
	return count
}

// PCIeRoutes lists those over PCIe, the nearest first.
func PCIeRoutes() []api.Route {
	return []api.Route{api.RoutePIX, api.RoutePXB, api.RoutePHB, api.RouteNode, api.RouteSys}
}
