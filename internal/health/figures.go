package health

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

// WarnsOfPowerLimit reports whether one of a card's findings holds its power limit against it.
func WarnsOfPowerLimit(findings []api.Finding) bool {
	return warnsOf(findings, codePowerLimitDiffers, codePowerLimitLow)
}

// WarnsOfClock is the same for its clock.
func WarnsOfClock(findings []api.Finding) bool {
	return warnsOf(findings, codeClocksDiffer, codeLockedClockDiffers)
}

// WarnsOfHeat is the same for its temperature.
func WarnsOfHeat(findings []api.Finding) bool {
	return warnsOf(findings, codeHotCard, codeTemperatureLimit, codeOverheating)
}

// WarnsOfSpeed reports whether a speed that a check measures has fallen below the card's own past.
func WarnsOfSpeed(findings []api.Finding, check string) bool {
	return slices.ContainsFunc(suite.Speeds, func(s suite.Speed) bool {
		return s.Check == check && slices.ContainsFunc(findings, func(f api.Finding) bool {
			return f.Code == codeSlowerThanBefore && f.Severity != api.SeverityInfo && slices.Contains(f.Checks, s.ID())
		})
	})
}

// warnsOf also looks among the lesser findings of each incident.
func warnsOf(findings []api.Finding, codes ...string) bool {
	isWanted := func(code string) bool { return slices.Contains(codes, code) }
	return slices.ContainsFunc(findings, func(f api.Finding) bool {
		return f.Severity != api.SeverityInfo && (isWanted(f.Code) || slices.ContainsFunc(f.Related, isWanted))
	})
}
