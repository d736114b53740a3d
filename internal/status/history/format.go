package history

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"

	"github.com/gpud/gpud/internal/health"
)

// format is the file's version. Adding a JSON field does not change it.
const format = "1"

func (s *Store) load(tx *bolt.Tx) error {
	const firstWrite = 2 // bbolt numbers two transactions of its own
	meta := tx.Bucket([]byte("meta"))
	if meta == nil && tx.ID() < firstWrite {
		return nil
	} else if meta == nil {
		return errDamaged
	}
	switch version := meta.Get([]byte("format")); {
	case len(version) == 0 || len(bytes.Trim(version, "0123456789")) > 0:
		return errDamaged
	case string(version) != format:
		return errFormat
	}
	state := meta.Get([]byte("state"))
	err := errors.Join(json.Unmarshal(state, &s.state), s.events.load(tx.Bucket([]byte("events"))), s.reports.load(tx.Bucket([]byte("reports"))))
	if err != nil {
		return err
	}
	health.RestoreFindings(s.state.Findings)
	// A release that knows no seal leaves that of an earlier transaction.
	if want := s.seal(tx, state); bytes.HasPrefix(meta.Get([]byte("seal")), want[:8]) && !bytes.Equal(meta.Get([]byte("seal")), want) {
		return errors.New("its checksum is wrong")
	}
	return nil
}

func (s *Store) write(tx *bolt.Tx) error {
	meta, err := tx.CreateBucketIfNotExists([]byte("meta"))
	if err != nil {
		return err
	}
	state, err := json.Marshal(s.state)
	return errors.Join(err, meta.Put([]byte("format"), []byte(format)), meta.Put([]byte("state"), state), meta.Put([]byte("seal"), s.seal(tx, state)),
		s.events.save(tx, "events"), s.reports.save(tx, "reports"))
}

// seal is the transaction's number and a checksum of all that the file holds, of which bbolt keeps none.
func (s *Store) seal(tx *bolt.Tx, state []byte) []byte {
	sum := crc32.ChecksumIEEE(state) + s.events.sum + s.reports.sum
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(tx.ID())), sum)
}
