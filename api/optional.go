// Package api is gpud's vocabulary: the types that its commands print as JSON.
// Fields and constants are added over time, and never change their meaning.
package api

import (
	"encoding/json"
	"fmt"
)

// Optional is a reading that may be unavailable. In JSON it is the value, or null.
type Optional[T any] struct {
	Value T
	Valid bool
}

// Some returns a reading that is available.
func Some[T any](value T) Optional[T] {
	return Optional[T]{Value: value, Valid: true}
}

// Or returns the value, or fallback if it is unavailable.
func (o Optional[T]) Or(fallback T) T {
	if !o.Valid {
		return fallback
	}
	return o.Value
}

// String writes the value as [fmt.Sprint] does, or "unavailable".
func (o Optional[T]) String() string {
	if !o.Valid {
		return "unavailable"
	}
	return fmt.Sprint(o.Value)
}

// MarshalJSON implements [json.Marshaler].
func (o Optional[T]) MarshalJSON() ([]byte, error) {
	if !o.Valid {
		return []byte("null"), nil
	}
	return json.Marshal(o.Value)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Optional[T]) UnmarshalJSON(data []byte) error {
	*o = Optional[T]{}
	if string(data) == "null" {
		return nil
	}
	err := json.Unmarshal(data, &o.Value)
	o.Valid = err == nil
	return err
}

// Absence says why a reading is unavailable.
type Absence string

// The reasons for a reading to be unavailable.
const (
	Unsupported Absence = "unsupported" // by this card or this driver
	Denied      Absence = "denied"      // to this user
	Failed      Absence = "failed"
	Pending     Absence = "pending" // it is a mean since an earlier sample, and there was none
)
