package status

import "github.com/gpud/gpud/api"

// IsLate reports whether a sample is too old to be shown as live, long before its card counts as hung.
func IsLate(s api.Sample, pollSeconds float64) bool {
	const allowanceSeconds = 5
	return s.AgeSeconds > pollSeconds+allowanceSeconds
}
