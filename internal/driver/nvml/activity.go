package nvml

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// activityMetrics are those that gpud asks of GPM, the counters of Hopper and later cards. Unlike
// DCGM's profiling on older ones, GPM takes no lock that a profiler needs.
var activityMetrics = [...]nvml.GpmMetricId{
	nvml.GPM_METRIC_GRAPHICS_UTIL, nvml.GPM_METRIC_SM_UTIL, nvml.GPM_METRIC_SM_OCCUPANCY,
	nvml.GPM_METRIC_ANY_TENSOR_UTIL, nvml.GPM_METRIC_DRAM_BW_UTIL,
	nvml.GPM_METRIC_PCIE_TX_PER_SEC, nvml.GPM_METRIC_PCIE_RX_PER_SEC,
	nvml.GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC, nvml.GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC,
}

// ActivityInterval is the least time between two samples from which activity can be told. The driver refreshes its counters each 100 ms.
const ActivityInterval = 110 * time.Millisecond

var errPending = errors.New("it takes two samples")

// activities holds each metric's mean over one interval.
type activities struct {
	means map[nvml.GpmMetricId]result[float64]
	ended time.Time
}

// An activityMeter holds one card's last two samples of its counters. Its buffers last as long as the sensor's process.
type activityMeter struct {
	earlier, later nvml.GpmSample
	// read is when later was filled, and zero if it holds nothing.
	read       time.Time
	hasEarlier bool
	// last is empty until it is asked for.
	last activities
}

// allActivity gets the means over the counters' last interval. The driver takes 2 ms to work them
// out, which is as much as the rest of a sample, and ten times as long as to sample the counters.
func allActivity() getter[activities] {
	counters := pacedAt(everyOther, "activity counters", (*Card).sampleActivity)
	means := overLastInterval(counters, unlessVacant(howeverSlow, "activity", (*Card).meanActivity))
	return func(s *Sampler) result[activities] {
		if s.IsSingle { // starting the counters takes 130 ms, and one sample of them tells nothing
			_, err := s.card.activityMeter()
			return result[activities]{err: cmp.Or(err, errPending)}
		}
		return means(s)
	}
}

// overLastInterval samples the counters before it gets their means, whose age counts from the interval's end.
func overLastInterval(counters getter[struct{}], means getter[activities]) getter[activities] {
	return func(s *Sampler) result[activities] {
		sampled := counters(s)
		if sampled.err != nil {
			return result[activities]{err: sampled.err}
		}
		r := means(s)
		if r.err == nil && max(r.age, sampled.age) > 0 {
			r.age = time.Since(r.value.ended)
		}
		return r
	}
}

// activity gets one metric of an interval's.
func activity(all getter[activities], id nvml.GpmMetricId) getter[float64] {
	return func(s *Sampler) result[float64] {
		r := all(s)
		if r.err != nil {
			return result[float64]{err: r.err}
		}
		one := r.value.means[id]
		one.age = r.age
		return one
	}
}

func fromMebi(mebibytes float64) float64 {
	return math.Round(mebibytes * (1 << 20))
}

// sampleActivity ends one interval and begins another, unless that would be too soon.
func (c *Card) sampleActivity() (struct{}, error) {
	m, err := c.activityMeter()
	if err == nil && time.Since(m.read) >= ActivityInterval {
		err = m.next(c)
	}
	if err == nil && !m.hasEarlier {
		err = errPending
	}
	return struct{}{}, err
}

func (c *Card) activityMeter() (*activityMeter, error) {
	if err := c.Err(); err != nil {
		return nil, err
	}
	if m := c.session.meters[c.index]; m != nil {
		return m, nil
	}
	support, err := get(c, "nvmlGpmQueryDeviceSupport", c.handle.GpmQueryDeviceSupport)
	if err != nil {
		return nil, err
	}
	if support.IsSupportedDevice == 0 {
		return nil, errUnsupported
	}
	c.session.meters[c.index] = &activityMeter{}
	return c.session.meters[c.index], nil
}

func (m *activityMeter) next(c *Card) error {
	*m = activityMeter{earlier: m.later, later: m.earlier, hasEarlier: !m.read.IsZero()}
	if m.later == nil {
		buffer, err := ofNode(c, "nvmlGpmSampleAlloc", nvml.GpmSampleAlloc)
		if err != nil {
			return err
		}
		m.later = buffer
	}
	_, err := get(c, "nvmlGpmSampleGet", func() (struct{}, nvml.Return) { return struct{}{}, c.handle.GpmSampleGet(m.later) })
	if err == nil {
		m.read = time.Now()
	}
	return err
}

func (c *Card) meanActivity() (activities, error) {
	m, err := c.activityMeter()
	if err != nil {
		return activities{}, err
	}
	if m.last.means == nil {
		last, err := get(c, "nvmlGpmMetricsGet", m.compare)
		if err != nil {
			return activities{}, err
		}
		m.last = last
	}
	return m.last, nil
}

func (m *activityMeter) compare() (activities, nvml.Return) {
	request := nvml.GpmMetricsGetType{NumMetrics: uint32(len(activityMetrics)), Sample1: m.earlier, Sample2: m.later}
	for i, id := range activityMetrics {
		request.Metrics[i].MetricId = uint32(id)
	}
	code := nvml.GpmMetricsGet(&request)
	all := map[nvml.GpmMetricId]result[float64]{}
	for i, id := range activityMetrics {
		metric := request.Metrics[i]
		switch {
		case metric.NvmlReturn != uint32(nvml.SUCCESS):
			all[id] = result[float64]{err: Error(metric.NvmlReturn)}
		case !(metric.Value >= 0) || math.IsInf(metric.Value, 0): // JSON has no NaN
			all[id] = result[float64]{err: Error(nvml.ERROR_NO_DATA)}
		default:
			all[id] = result[float64]{value: math.Round(metric.Value*100) / 100}
		}
	}
	return activities{means: all, ended: m.read}, code
}
