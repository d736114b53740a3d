package suite

import "github.com/gpud/gpud/api"

// BaselineCheck names the check that holds a GPU, or a node, to a baseline. It runs nothing.
const BaselineCheck = "baseline"

// PeerCheck is the check of copies between GPUs, and BurnCheck the one check in a burn's report.
const (
	PeerCheck = "peer"
	BurnCheck = "burn"
)

// ID names a speed in a report's revisions, and in the parts of [BaselineCheck].
func (s Speed) ID() string {
	return s.Check + "/" + s.Key
}

// Margin is the share by which a sound GPU may be behind others of its model, or behind a baseline.
func (s Speed) Margin() float64 {
	return max(s.WideMargin, 0.10)
}

// RevisionsOf returns [api.Report.SpeedRevisions] for what this build has measured.
func RevisionsOf(gpus []api.GPUReport) (revisions map[string]int) {
	for _, g := range gpus {
		for _, c := range g.Checks {
			for _, s := range Speeds {
				if s.Revision == 0 || s.Check != c.Name || c.Measurements[s.Key] == 0 {
					continue
				}
				if revisions == nil {
					revisions = map[string]int{}
				}
				revisions[s.ID()] = s.Revision
			}
		}
	}
	return revisions
}
