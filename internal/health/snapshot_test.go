package health

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpud/gpud/api"
)

func TestNothingHarmlessChangesTheVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t, 2)
		s := &m.Samples[0]
		steps := []func(){
			func() { s.ThrottlingMask.Value = rapid.Uint64().Draw(t, "mask") & 0x717 },
			func() { s.CorrectedECCErrors.Value += 20; s.PCIeReplays.Value++ },
			func() { s.CorrectedECCErrors.Value, s.PCIeReplays.Value = 0, 0 },
			func() {
				s.RowRemapFailed.Valid, s.ThrottlingMask.Valid = !s.RowRemapFailed.Valid, !s.ThrottlingMask.Valid
			},
			func() { m.log(0, xid(rapid.SampledFrom([]int{13, 31, 43, 45, 68}).Draw(t, "xid"))) },
			func() { m.reset(0) },
			func() { m.reboot() },
		}
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, len(steps)-1), 1, 40).Draw(t, "steps") {
			steps[step]()
			if h := m.poll(1).status(); h.Verdict != api.Healthy {
				t.Fatalf("%+v", h.Outcome)
			}
		}
	})
}

func TestFaultsStayWithTheirCardAndAreRaisedOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t, 2)
		s, g := &m.Samples[0], &m.GPUs[0]
		steps := []func(){
			func() { s.ThrottlingMask.Value ^= 0x88 },
			func() { s.RowRemapPending.Value = !s.RowRemapPending.Value },
			func() { s.RowRemapFailed.Value = true },
			func() { s.RecoveryAction.Value = rapid.IntRange(0, 8).Draw(t, "action") },
			func() { s.UncorrectedECCErrors.Value++; s.CorrectedECCErrors.Value += 5000; s.PCIeReplays.Value += 100 },
			func() { m.setLinks(0, rapid.IntRange(0, 4).Draw(t, "links"), 4) },
			func() {
				g.Problem = rapid.SampledFrom([]*api.Problem{nil, problem(api.ReasonGPULost), problem(api.ReasonGPUHung)}).Draw(t, "problem")
			},
			func() { m.log(0, xid(rapid.IntRange(1, 180).Draw(t, "xid"))) },
			func() { m.reset(0) },
			func() { m.reboot() },
			func() { m.ack() },
		}
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, len(steps)-1), 1, 25).Draw(t, "steps") {
			steps[step]()
			h := m.poll(1).status()
			if h.GPUs[1].Verdict != api.Healthy || len(h.Findings) > 0 {
				t.Fatalf("the fault spread: %+v", h)
			}
			if (s.RowRemapFailed.Value || g.Problem != nil) && h.Verdict != api.Unhealthy {
				t.Fatalf("a broken card is %s", h.Verdict)
			}
			var codes []string
			for _, f := range m.findings {
				if f.Cleared == nil && slices.Contains(codes, f.Code) {
					t.Fatalf("%s stands twice", f.Code)
				} else if f.Cleared == nil {
					codes = append(codes, f.Code)
				}
			}
			if again, _ := AfterSnapshot(m.findings, m.state, m.Snapshot); encode(again) != encode(m.findings) {
				t.Fatalf("the same snapshot again changed\n%s\nto\n%s", encode(m.findings), encode(again))
			}
		}
	})
}
