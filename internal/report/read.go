package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/textfile"
)

// The limits on a saved file.
const (
	maxBytes     = 32 << 20
	maxEntries   = 250_000 // in all its lists together
	maxTextBytes = 64 << 10
	maxGPUs      = 512
	maxChecks    = 100 // of one GPU
	maxFindings  = 2000
)

const wanted = "Give the JSON of gpud report, selftest, burn or status"

// Read opens a saved report, or makes one of a saved self-test, burn or status.
func Read(in io.Reader) (*Data, error) {
	text, err := textfile.ReadAll(in, maxBytes, wanted+", from one node")
	if err != nil {
		return nil, err
	}
	object, err := cutObject(text)
	if err != nil {
		return nil, err
	}
	d, err := decode(object)
	if _, isTime := errors.AsType[*time.ParseError](err); isTime {
		d, err = decode(withTimesRestored(object))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, cmp.Or(textfile.CheckQuotes(object), fmt.Errorf("its JSON is damaged at byte %d: %w. Save it again", syntax.Offset, err))
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("its %.80q holds a JSON %.40s, which does not fit there. %s, unchanged", wrong.Field, wrong.Value, wanted)
	} else if err != nil {
		return nil, err
	}
	if err := d.checkSize(); err != nil {
		return nil, err
	}
	d.restore()
	return d, nil
}

var (
	errNoReport = errors.New("it holds no report. " + wanted)
	errSeveral  = errors.New("it holds several reports. Give one, or use 'gpud compare' for many")
)

// cutObject passes over the lines around the JSON, such as progress that was saved with 2>&1.
func cutObject(text []byte) ([]byte, error) {
	text = fromOpeningLine(text)
	if text == nil {
		return nil, errNoReport
	}
	length, ended := new(textfile.JSONSplitter).Scan(text)
	if !ended {
		return nil, textfile.ErrCutShort
	}
	if fromOpeningLine(bytes.TrimLeft(text[length:], ",")) != nil {
		return nil, errSeveral
	}
	return text[:length], checkTokens(text[:length])
}

func fromOpeningLine(text []byte) []byte {
	for line := range bytes.Lines(text) {
		if rest := bytes.TrimLeft(line, " \t\r["); bytes.HasPrefix(rest, []byte("{")) {
			return text[len(line)-len(rest):]
		}
		text = text[len(line):]
	}
	return nil
}

// checkTokens refuses JSON that would take far more memory to decode than it takes on disk.
func checkTokens(object []byte) error {
	tokens := json.NewDecoder(bytes.NewReader(object))
	tokens.UseNumber()
	var open []json.Token
	entries := 0
	// Damage ends the loop, and is named when the object is decoded.
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		if token == json.Delim(']') || token == json.Delim('}') {
			open = open[:len(open)-1]
			continue
		}
		if len(open) > 0 && open[len(open)-1] == json.Delim('[') {
			entries++
		}
		if token == json.Delim('[') || token == json.Delim('{') {
			open = append(open, token)
		}
		text, _ := token.(string)
		switch {
		case len(text) > maxTextBytes:
			return fmt.Errorf("it holds a text of over %d KiB. %s", maxTextBytes>>10, wanted)
		case entries+len(open) > maxEntries:
			return fmt.Errorf("its lists hold over %d entries. %s, from one node", maxEntries, wanted)
		}
	}
	return nil
}

func decode(object []byte) (*Data, error) {
	var head struct {
		Schema     *int            `json:"schema"`
		Kind       string          `json:"kind"`
		Verdict    api.Verdict     `json:"verdict"`
		Error      *api.Problem    `json:"error"`
		Seed       json.RawMessage `json:"seed"`
		NotWatched json.RawMessage `json:"not_watched"`
		GPUs       []struct {
			Rows json.RawMessage `json:"rows"` // of a bench
		} `json:"gpus"`
	}
	if err := json.Unmarshal(object, &head); err != nil {
		return nil, err
	}
	d := newData()
	switch {
	case head.Error != nil:
		return nil, fmt.Errorf("it holds no report, but a command's error: %.300s", strings.TrimSuffix(head.Error.Message, "."))
	case head.Schema != nil && *head.Schema != schema:
		return nil, fmt.Errorf("it has schema %d, and this gpud reads %d. Use the release that wrote it, or a later one", *head.Schema, schema)
	case head.Verdict == "", len(head.GPUs) > 0 && head.GPUs[0].Rows != nil:
		return nil, errNoReport
	case head.Kind == kind:
		if err := unmarshal(object, d); err != nil || d.Status != nil || len(d.Tests()) > 0 {
			return d, err
		}
	case head.Schema != nil && head.Seed != nil:
		var r api.Report
		err := unmarshal(object, &r)
		health.RestoreRun(&r)
		d.Version, d.Host, d.Time = r.Version, r.Host, r.Time
		switch r.Kind {
		case api.RunSelftest:
			d.Selftest = &r
		case api.RunBurn:
			d.Burn = &r
		default:
			return nil, errNoReport
		}
		return d, err
	case head.NotWatched != nil:
		d.Status = new(api.Health)
		err := unmarshal(object, d.Status)
		d.Version, d.Host, d.Time = d.Status.Version, d.Status.Host, d.Status.Time
		return d, err
	}
	return nil, errNoReport
}

// withTimesRestored undoes what tools do to a time: a space for its T, and no colon in its offset.
func withTimesRestored(object []byte) []byte {
	const upToTheClock = `("(?:time|first_seen|last_seen|since)":\s*"\d{4}-\d\d-\d\d)[T ]`
	object = regexp.MustCompile(upToTheClock).ReplaceAll(object, []byte("${1}T"))
	return regexp.MustCompile(upToTheClock+`([\d:.]+[+-]\d\d)(\d\d")`).ReplaceAll(object, []byte("${1}T$2:$3"))
}

func unmarshal(object []byte, value any) error {
	if err := json.Unmarshal(object, value); err != nil {
		return fmt.Errorf("a value in it cannot be read: %w. %s", err, wanted)
	}
	return nil
}

func (d *Data) checkSize() error {
	gpus := len(d.Inventory)
	checks := 0
	findings := len(d.NewFindings)
	if h := d.Status; h != nil {
		gpus = max(gpus, len(h.GPUs))
		findings += len(h.Findings)
		for _, g := range h.GPUs {
			findings += len(g.Findings)
		}
	}
	for _, r := range d.Tests() {
		gpus = max(gpus, len(r.GPUs))
		for _, g := range r.GPUs {
			checks = max(checks, len(g.Checks))
			findings += len(g.Findings)
		}
	}
	for _, size := range []struct {
		what      string
		has, most int
	}{{"GPUs", gpus, maxGPUs}, {"checks of one GPU", checks, maxChecks}, {"findings", findings, maxFindings}, {"events", len(d.Events), mostEvents}} {
		if size.has > size.most {
			return fmt.Errorf("it holds %d %s, and a page takes %d. Give one node's report, or use 'gpud compare' for many", size.has, size.what, size.most)
		}
	}
	return nil
}
