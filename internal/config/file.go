package config

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/textfile"
)

const fileLimit = 1 << 20

func (s *Settings) readFile(path string) error {
	data, err := readLimited(path)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return errors.Join(errcode.Usagef("cannot read the settings (%v). Check the path and its permissions.", err), err)
	} else if err != nil {
		return errcode.Usagef("cannot read the settings in %s: %v.", path, err)
	}
	return s.parse(path, data)
}

func (s *Settings) parse(path string, data []byte) (err error) {
	if bytes.IndexByte(data, 0) >= 0 {
		return errcode.Usagef("%s holds NULs, and so is not UTF-8 text throughout. Save it again as UTF-8.", path)
	}
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	if line, err := checkUnquoted(data); err != nil {
		return errcode.Usagef("%s, line %d: %v.", path, line, err)
	}
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(s)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		return errcode.Usagef("%s, line %d: there is no setting %.200q. Choose from %s.", path, line, strings.Join(first.Key(), "."), strings.Join(keys(), ", "))
	}
	if err == nil {
		return s.check(path)
	}
	why := strings.TrimPrefix(err.Error(), "toml: ")
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		path = fmt.Sprintf("%s, line %d", path, line)
		if lines := bytes.Split(data, []byte("\n")); line <= len(lines) && !strings.Contains(why, ". ") {
			why = cmp.Or(textfile.Slip(lines[line-1]), fmt.Sprintf("%.200s", why))
		}
	}
	if !strings.Contains(why, ". ") {
		why += `. Write each setting once, as key = "value", and on_verdict_change as ["/program", "argument"]`
	}
	return errcode.Usagef("%s: %s.", path, why)
}

// check judges what the decoder fills without asking.
func (s *Settings) check(path string) error {
	if command := s.OnVerdictChange; len(command) > 0 && !filepath.IsAbs(command[0]) {
		return errcode.Usagef(`%s: on_verdict_change starts with %.200q. Give a program's full path and then its arguments, as in ["/usr/local/bin/page", "gpus"].`, path, command[0])
	}
	for xid, severity := range s.XidSeverity {
		if given := severity; severity.UnmarshalText([]byte(given.Severity)) != nil || severity != given {
			return errcode.Usagef(`%s: Xid %d has no severity. Choose "info", "warning" or "critical".`, path, xid.Number)
		}
	}
	return nil
}

// checkUnquoted judges what is given without quotes to a setting that reads text.
// The decoder would name no line for that, and would fill the setting from a table unchecked.
func checkUnquoted(data []byte) (line int, err error) {
	var parser unstable.Parser
	inTable := false
	for parser.Reset(data); parser.NextExpression(); {
		keys, value := parser.Expression().Key(), parser.Expression()
		keys.Next()
		name := keys.Node()
		switch {
		case value.Kind != unstable.KeyValue:
			inTable = true
		case inTable:
			continue
		case keys.IsLast():
			value = value.Value()
		}
		for field := range reflect.TypeFor[Settings]().Fields() {
			setting, readsText := reflect.New(field.Type).Interface().(encoding.TextUnmarshaler)
			_, isSwitch := setting.(*Switch)
			switch key := field.Tag.Get("toml"); {
			case !readsText, value.Kind == unstable.String, !strings.EqualFold(key, string(name.Data)):
			case value.Kind == unstable.Integer, isSwitch && value.Kind == unstable.Bool:
				err = setting.UnmarshalText(value.Data)
			case isSwitch:
				err = fmt.Errorf("%s is on or off. Write it as %[1]s = true", key)
			default:
				err = fmt.Errorf(`%s takes text. Write it as %[1]s = "value"`, key)
			}
		}
		if err != nil {
			return parser.Shape(name.Raw).Start.Line, err
		}
	}
	return 0, nil
}

// piped keeps what came from a pipe, which would be empty, or hang, at a second reading.
var piped sync.Map

func readLimited(path string) ([]byte, error) {
	if data, ok := piped.Load(path); ok {
		return data.([]byte), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := textfile.Kind{Wanted: "Give a settings file, in TOML", Pipe: "> gpud.toml"}.ReadAll(file, fileLimit)
	if info, statErr := file.Stat(); cmp.Or(err, statErr) == nil && !info.Mode().IsRegular() {
		piped.Store(path, data)
	}
	return data, err
}

func keys() (names []string) {
	for field := range reflect.TypeFor[Settings]().Fields() {
		names = append(names, field.Tag.Get("toml"))
	}
	return names
}
