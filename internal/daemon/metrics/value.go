package metrics

import (
	"time"

	"github.com/gpud/gpud/api"
)

// A value that is not valid gets no series.
type value = api.Optional[float64]

type number interface{ int | uint64 | float64 }

func plain[T number](reading api.Optional[T]) value {
	return value{Value: float64(reading.Value), Valid: reading.Valid}
}

func whole(n int) value {
	return api.Some(float64(n))
}

func one() value {
	return whole(1)
}

func truth(holds bool) value {
	if holds {
		return one()
	}
	return whole(0)
}

func boolean(reading api.Optional[bool]) value {
	return onlyIf(reading.Valid, truth(reading.Value))
}

func onlyIf(known bool, v value) value {
	return value{Value: v.Value, Valid: known && v.Valid}
}

func timestamp(t time.Time) value {
	return onlyIf(!t.IsZero(), api.Some(float64(t.UnixMilli())/1e3))
}
