package compare

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
)

// holdsAcceptances knows the JSON of "gpud report", whose self-test would look like a report that breaks into another.
func holdsAcceptances(in *bufio.Reader) bool {
	head, _ := in.Peek(64)
	return bytes.HasPrefix(bytes.Join(bytes.Fields(head), nil), []byte(`{"schema":1,"kind":"report"`))
}

// acceptances compares the self-test of each, and keeps the verdict of its status and burn.
func (r *fileReader) acceptances(in io.Reader) error {
	limited := &io.LimitedReader{R: in}
	for stream, count := json.NewDecoder(limited), 1; !r.fleet.isTooLarge(); count++ {
		var saved struct {
			api.Outcome
			Redacted bool
			Selftest *json.RawMessage
		}
		limited.N = maxReportBytes
		if err := stream.Decode(&saved); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("its report %d is damaged (%w). Copy it again", count, err)
		}
		source := fmt.Sprint(r.name, ", report ", count)
		if saved.Selftest == nil {
			r.fleet.Skip(source, "it holds no self-test. Run 'gpud report --test' on that node.")
			continue
		}
		n, err := decode(*saved.Selftest, source)
		if err != nil {
			r.fleet.Skip(source, sentence(err.Error()))
			continue
		}
		n.outcome = health.Worst(n.outcome, saved.Outcome)
		if saved.Redacted {
			n.Origin = Origin{source, source} // or all would be one node
		}
		r.fleet.add(n, len(*saved.Selftest)+len(saved.Detail))
	}
	return nil
}
