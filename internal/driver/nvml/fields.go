package nvml

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// A fieldKey names one value of nvmlDeviceGetFieldValues. The scope is a link's number, where the field is a link's.
type fieldKey struct{ id, scope uint32 }

// fields reads many in one call. It leaves out those that are unsupported, and never asks for them again.
func (c *Card) fields(keys []fieldKey) (map[fieldKey]uint64, error) {
	var asked []nvml.FieldValue
	for _, key := range keys {
		if !c.unsupportedFields[key] {
			asked = append(asked, nvml.FieldValue{FieldId: key.id, ScopeId: key.scope})
		}
	}
	if asked == nil {
		return nil, c.Err()
	}
	if c.unsupportedFields == nil {
		c.unsupportedFields = map[fieldKey]bool{}
	}
	values := map[fieldKey]uint64{}
	err := do(c, "nvmlDeviceGetFieldValues", func() (failure nvml.Return) {
		if code := c.handle.GetFieldValues(asked); code != nvml.SUCCESS {
			return code
		}
		for _, f := range asked {
			key := fieldKey{f.FieldId, f.ScopeId}
			switch code := nvml.Return(f.NvmlReturn); {
			case code == nvml.SUCCESS:
				values[key] = uint64(integerOf(f))
			case code == nvml.ERROR_INVALID_ARGUMENT, isUnsupported(Error(code)): // an older driver calls a new number invalid
				c.unsupportedFields[key] = true
			default:
				failure = cmp.Or(failure, code)
			}
		}
		return failure
	})
	if isUnsupported(err) {
		for _, key := range keys {
			c.unsupportedFields[key] = true
		}
		return nil, nil
	}
	return values, err
}

// A field has a status and a width of its own, whatever the call returns.
func fieldOf(device nvml.Device, id uint32) (int64, nvml.Return) {
	fields := []nvml.FieldValue{{FieldId: id}}
	if code := device.GetFieldValues(fields); code != nvml.SUCCESS {
		return 0, code
	}
	return integerOf(fields[0]), nvml.Return(fields[0].NvmlReturn)
}

func integerOf(f nvml.FieldValue) int64 {
	bits := binary.NativeEndian.Uint64(f.Value[:])
	switch nvml.ValueType(f.ValueType) {
	case nvml.VALUE_TYPE_DOUBLE:
		return int64(math.Round(math.Float64frombits(bits)))
	case nvml.VALUE_TYPE_UNSIGNED_SHORT:
		return int64(uint16(bits))
	case nvml.VALUE_TYPE_UNSIGNED_INT:
		return int64(uint32(bits))
	case nvml.VALUE_TYPE_SIGNED_INT:
		return int64(int32(bits))
	default:
		return int64(bits)
	}
}
