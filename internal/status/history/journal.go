package history

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"iter"
	"time"

	bolt "go.etcd.io/bbolt"
)

// A journal is a bounded list, kept in one bucket under rising numbers.
type journal struct {
	// entries only grows at its end and shrinks at its start, so a copy of the slice can be read without the lock.
	entries []entry
	// last and saved are the highest numbers in memory and on disk.
	last, saved uint64
	bytes       int
	// sum adds up the entries' checksums.
	sum uint32
}

type entry struct {
	number uint64
	// happened is the earlier of Time and the value's last_seen, which for a log's backlog is long before.
	happened time.Time
	Time     time.Time       `json:"time"`
	Value    json.RawMessage `json:"value"`
}

func (e entry) checksum() uint32 {
	return crc32.ChecksumIEEE(e.Value) + uint32(e.number) + uint32(e.Time.UnixNano())
}

func (j *journal) push(e entry) {
	var value struct {
		LastSeen *time.Time `json:"last_seen"`
	}
	e.happened = e.Time
	if json.Unmarshal(e.Value, &value) == nil && value.LastSeen != nil && value.LastSeen.Before(e.Time) {
		e.happened = *value.LastSeen
	}
	j.entries = append(j.entries, e)
	j.last = e.number
	j.bytes += len(e.Value)
	j.sum += e.checksum()
}

// add keeps the newest entry whatever its size.
func add[T any](j *journal, values []T, now, oldest time.Time) {
	for _, value := range values {
		if data, err := json.Marshal(value); err == nil { // a NaN fails
			j.push(entry{number: j.last + 1, Time: now.UTC(), Value: data})
		}
	}
	for len(j.entries) > 0 && (j.bytes > maxBytes && len(j.entries) > 1 || j.entries[0].Time.Before(oldest)) {
		e := j.entries[0]
		j.entries = j.entries[1:]
		j.bytes -= len(e.Value)
		j.sum -= e.checksum()
	}
}

// since yields the values that are in the journal now, however it changes later.
func (j *journal) since(when time.Time) iter.Seq[[]byte] {
	entries := j.entries
	return func(yield func([]byte) bool) {
		for _, e := range entries {
			if !e.happened.Before(when) && string(e.Value) != "null" && !yield(e.Value) {
				return
			}
		}
	}
}

func decode[T any](encoded iter.Seq[[]byte]) []T {
	values := []T{}
	for data := range encoded {
		var value T
		if json.Unmarshal(data, &value) == nil {
			values = append(values, value)
		}
	}
	return values
}

func (j *journal) load(b *bolt.Bucket) error {
	return b.ForEach(func(key, data []byte) error {
		e := entry{number: binary.BigEndian.Uint64(key)}
		if e.number <= j.last {
			return errDamaged // pages that lead in a circle would never end
		}
		err := json.Unmarshal(data, &e)
		j.push(e)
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
