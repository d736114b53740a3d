package health

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/kernlog"
)

const (
	// Sound memory corrects a few errors a month, and failing memory thousands a second.
	maxCorrectedPerMinute = 1000
	// One bad word may be read, and counted, several times before its job is stopped.
	errorsPerContained = 10
)

func (e *evaluator) checkCounters(c card, saved *cardState) {
	s := &c.sample
	if s.UncorrectedECCErrors.Valid {
		e.checkUncorrected(c, saved)
	}
	if count := s.CorrectedECCErrors; count.Valid {
		o := c.reading("corrected_ecc_errors", codeCorrectableECC, true, "")
		if rise, span := saved.Corrected.excess(timedValue{count.Value, o.time}, maxCorrectedPerMinute); rise > 0 {
			o.evidence = fmt.Sprintf("corrected_ecc_errors rose by %d in %v; the limit is %d a minute", rise, span, maxCorrectedPerMinute)
			e.raise(o)
		}
	}
	if count := s.PCIeReplays; count.Valid {
		o := c.reading("pcie_replays", codeReplays, false, "")
		o.evidence = counter{"pcie_replays", count.Value, c.maxReplaysPerMinute()}.follow(&saved.Replays, &saved.ReplayBurst, o.time)
		o.holds = o.evidence != ""
		e.observe(o)
	}
}

// checkUncorrected leaves a contained error to its Xid 94, which is milder. The count may
// rise just before that Xid arrives, so a card that is being watched gets one more sample.
func (e *evaluator) checkUncorrected(c card, saved *cardState) {
	count := c.sample.UncorrectedECCErrors.Value
	hasRestarted := count < saved.Uncorrected.Value
	// The count may be back where it was. The card's lifetime count then shows that these are other errors.
	if lifetime := c.sample.LifetimeUncorrectedECCErrors; lifetime.Valid && lifetime.Value >= count {
		earlier := lifetime.Value - count
		hasRestarted = hasRestarted || saved.EarlierUncorrected.Valid && earlier >= saved.EarlierUncorrected.Value+saved.Uncorrected.Value
		saved.EarlierUncorrected = api.Some(max(earlier, saved.EarlierUncorrected.Value))
	}
	if hasRestarted {
		saved.Uncorrected.Value = 0 // the driver has started again, so all that it counts is new
	}
	rise := count - saved.Uncorrected.Value
	var explained uint64
	if f := e.latest(codeOfXid(kernlog.XidContained), c.ref()); f != nil && f.Cleared == nil {
		explained = errorsPerContained * uint64(f.Count)
	} else {
		saved.Contained = 0
	}
	if saved.Contained+rise <= explained {
		saved.Contained += rise
	} else if rise > 0 {
		if saved.Uncorrected.Valid && !e.IsOneShot && (saved.Rose.IsZero() || saved.Rose.Equal(c.sample.Time)) {
			saved.Rose = c.sample.Time
			return
		}
		isRepeat := e.stands(codeUncorrectableECC, c.ref())
		f := e.raise(c.reading("uncorrected_ecc_errors", codeUncorrectableECC, true, fmt.Sprint("uncorrected_ecc_errors is ", count)))
		if isRepeat && hasRestarted {
			f.Count++ // or the reset that has restarted the count would clear these errors too
		}
	}
	saved.Uncorrected = api.Some(count)
	saved.Rose = time.Time{}
}

// maxReplaysPerMinute is what PCIe's bit error rate of 1e-12 allows, as in DCGM.
// It goes by the link at its fastest, since an idle one slows down.
func (c card) maxReplaysPerMinute() uint64 {
	generation, lanes := cmp.Or(c.MaxPCIeGeneration.Value, 5), cmp.Or(c.MaxPCIeWidth.Value, 16)
	gigatransfers := math.Ldexp(1, generation)
	if generation < 3 {
		gigatransfers = 2.5 * float64(generation)
	}
	return uint64(math.Ceil(gigatransfers * 0.06 * float64(lanes)))
}
