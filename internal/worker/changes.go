package worker

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/gpud/gpud/api"
)

// Changes stands for a card's Samples, once a sensor has sent those whole. Most values
// stay as they were, and their JSON would cost more than all else that is done with a sample.
type Changes struct {
	Card int
	// Fields holds, for each sample, the values that differ from the last one's, by their place in [api.Sample].
	Fields []map[int]json.RawMessage
}

// lastSamples holds what has last gone through a child's pipe, by the card's index. Each end has its own.
type lastSamples map[int][]api.Sample

// pack puts Changes in the place of a message's Samples, unless they are the card's first.
func (last lastSamples) pack(m *Message) error {
	if m.Samples == nil {
		return nil
	}
	card := m.Samples[0].Index
	before := last[card]
	last[card] = m.Samples
	if len(before) != len(m.Samples) {
		return nil
	}
	m.Changes = &Changes{Card: card}
	for i := range before {
		fields, err := changedFields(&before[i], &m.Samples[i])
		if err != nil {
			return err
		}
		m.Changes.Fields = append(m.Changes.Fields, fields)
	}
	m.Samples = nil
	return nil
}

func changedFields(before, after *api.Sample) (_ map[int]json.RawMessage, err error) {
	fields := map[int]json.RawMessage{}
	was, is := reflect.ValueOf(before).Elem(), reflect.ValueOf(after).Elem()
	for i := range is.NumField() {
		value := is.Field(i).Addr().Interface()
		if reflect.DeepEqual(was.Field(i).Addr().Interface(), value) {
			continue
		}
		if fields[i], err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// unpack undoes pack. The receiver may change the samples and their processes, but shares the other lists and maps with later ones.
func (last lastSamples) unpack(m *Message) error {
	if m.Changes != nil {
		m.Samples = last[m.Changes.Card]
		for i, fields := range m.Changes.Fields {
			if err := setFields(&m.Samples[i], fields); err != nil {
				return err
			}
		}
		m.Changes = nil
	}
	if m.Samples == nil {
		return nil
	}
	last[m.Samples[0].Index] = m.Samples
	m.Samples = slices.Clone(m.Samples)
	for i := range m.Samples {
		processes := &m.Samples[i].Processes
		processes.Value = slices.Clone(processes.Value)
	}
	return nil
}

func setFields(sample *api.Sample, fields map[int]json.RawMessage) error {
	for i, value := range fields {
		field := reflect.ValueOf(sample).Elem().Field(i)
		field.SetZero() // or a map would keep its old keys, and change under those who share it
		if err := json.Unmarshal(value, field.Addr().Interface()); err != nil {
			return err
		}
	}
	return nil
}
