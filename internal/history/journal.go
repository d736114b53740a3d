package history

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

// A journal is a bounded list, kept in one bucket under rising numbers.
type journal struct {
	entries []entry
	// last and saved are the highest numbers in memory and on disk.
	last, saved uint64
	bytes       int
}

type entry struct {
	number uint64
	Time   time.Time       `json:"time"`
	Value  json.RawMessage `json:"value"`
}

// add keeps the newest entry whatever its size.
func add[T any](j *journal, values []T, now time.Time) {
	for _, value := range values {
		data, _ := json.Marshal(value) // a NaN, which fails, is kept as null
		j.last, j.bytes = j.last+1, j.bytes+len(data)
		j.entries = append(j.entries, entry{j.last, now, data})
	}
	old := 0
	for ; old < len(j.entries) && (j.bytes > maxBytes && old < len(j.entries)-1 || now.Sub(j.entries[old].Time) > maxAge); old++ {
		j.bytes -= len(j.entries[old].Value)
	}
	j.entries = slices.Delete(j.entries, 0, old)
}

func decode[T any](j *journal, since time.Time) []T {
	values := []T{}
	for _, e := range j.entries {
		var value *T
		if !e.Time.Before(since) && json.Unmarshal(e.Value, &value) == nil && value != nil {
			values = append(values, *value)
		}
	}
	return values
}

func (j *journal) load(b *bolt.Bucket) error {
	return b.ForEach(func(key, data []byte) error {
		e := entry{number: binary.BigEndian.Uint64(key)}
		err := json.Unmarshal(data, &e)
		j.entries, j.last, j.saved, j.bytes = append(j.entries, e), e.number, e.number, j.bytes+len(e.Value)
		return err
	})
}

func (j *journal) save(tx *bolt.Tx, name string) error {
	b, err := tx.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		return err
	}
	for key, _ := b.Cursor().First(); key != nil && (len(j.entries) == 0 || binary.BigEndian.Uint64(key) < j.entries[0].number); key, _ = b.Cursor().First() {
		if err := b.Delete(key); err != nil {
			return err
		}
	}
	for _, e := range j.entries {
		if e.number > j.saved && err == nil {
			err = put(b, binary.BigEndian.AppendUint64(nil, e.number), e)
		}
	}
	return err
}

func put(b *bolt.Bucket, key []byte, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return b.Put(key, data)
}
