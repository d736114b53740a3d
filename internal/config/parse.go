package config

import (
	"encoding"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/textfile"
)

const syntaxHint = `Write each setting once, as key = "value", and on_verdict_change as ["/program", "argument"]`

// parse goes through the file once, with the TOML library's parser. The library's decoder
// would name no line for a bad number, and would fill a setting from a table unchecked.
func (s *Settings) parse(path string, data []byte) error {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if strings.Contains(text, "\x00") {
		return errcode.Usagef("%s holds NULs, and so is not UTF-8 text throughout. Save it again as UTF-8.", path)
	}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var table []string
	seen := map[string]bool{}
	for parser.NextExpression() {
		expression := parser.Expression()
		name, start := keyOf(expression)
		var err error
		if expression.Kind == unstable.KeyValue {
			err = s.set(slices.Concat(table, name), expression.Value(), seen)
		} else {
			table = name
			err = s.set(table, expression, seen)
		}
		if err != nil {
			return errcode.Usagef("%s, line %d: %v.", path, parser.Shape(start).Start.Line, err)
		}
	}
	syntax, isBad := errors.AsType[*unstable.ParserError](parser.Error())
	if !isBad {
		return parser.Error()
	}
	line := parser.Shape(parser.Range(syntax.Highlight)).Start.Line
	if err := textfile.CheckQuotes([]byte(strings.Split(text, "\n")[line-1])); err != nil {
		return errcode.Usagef("%s, line %d: %v.", path, line, err)
	}
	return errcode.Usagef("%s, line %d: %.200s. %s.", path, line, syntax.Message, syntaxHint)
}

// keyOf returns the parts of a key, which may be dotted, and the place of its last.
func keyOf(expression *unstable.Node) (parts []string, place unstable.Range) {
	for keys := expression.Key(); keys.Next(); {
		parts = append(parts, string(keys.Node().Data))
		place = keys.Node().Raw
	}
	return parts, place
}

// set takes a key's value, or a table's heading.
func (s *Settings) set(key []string, value *unstable.Node, seen map[string]bool) error {
	whole := strings.ToLower(strings.Join(key, "."))
	if seen[whole] {
		return fmt.Errorf("%.200q is set twice. %s", whole, syntaxHint)
	}
	seen[whole] = true

	setting, exists := s.field(key[0])
	isTable := setting.Kind() == reflect.Map
	switch {
	case !exists, len(key) > 2, len(key) == 2 && !isTable:
		return fmt.Errorf("there is no setting %.200q. Choose from %s", strings.Join(key, "."), strings.Join(keys(), ", "))
	case len(key) == 2:
		return setEntry(setting, key[1], value)
	case isTable && value.Kind == unstable.Table:
		return nil
	case isTable && value.Kind == unstable.InlineTable:
		for entries := value.Children(); entries.Next(); {
			name, _ := keyOf(entries.Node())
			if err := s.set(slices.Concat(key, name), entries.Node().Value(), seen); err != nil {
				return err
			}
		}
		return nil
	case isTable:
		return fmt.Errorf("%s is a table. Write [%[1]s] on a line, and its entries below it", whole)
	}
	return setValue(setting, whole, value)
}

func setEntry(table reflect.Value, name string, value *unstable.Node) error {
	key := reflect.New(table.Type().Key())
	if err := key.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(name)); err != nil {
		return err
	}
	entry := reflect.New(table.Type().Elem()).Elem()
	if err := setValue(entry, name, value); err != nil {
		return err
	}
	if table.IsNil() {
		table.Set(reflect.MakeMap(table.Type()))
	}
	table.SetMapIndex(key.Elem(), entry)
	return nil
}

func setValue(setting reflect.Value, key string, value *unstable.Node) error {
	target := setting.Addr().Interface()
	if command, isCommand := target.(*[]string); isCommand {
		return setCommand(command, key, value)
	}
	if ignored, isDevices := target.(*host.Ignored); isDevices {
		return setIgnored(ignored, key, value)
	}
	_, isSwitch := target.(*Switch)
	switch {
	case value.Kind == unstable.String, value.Kind == unstable.Integer, isSwitch && value.Kind == unstable.Bool:
		return target.(encoding.TextUnmarshaler).UnmarshalText(value.Data)
	case isSwitch:
		return fmt.Errorf("%s is on or off. Write it as %[1]s = true", key)
	}
	return fmt.Errorf(`%.200s takes text. Write it as %.200[1]s = "value"`, key)
}

func setCommand(command *[]string, key string, value *unstable.Node) error {
	words, ok := textsOf(value)
	if !ok {
		return fmt.Errorf(`%s takes a list of strings. Write %[1]s as ["/program", "argument"]`, key)
	}
	*command = words
	if len(*command) > 0 && !filepath.IsAbs((*command)[0]) {
		return fmt.Errorf(`%s starts with %.200q. Give a program's full path and then its arguments, as in ["/usr/local/bin/page", "gpus"]`, key, (*command)[0])
	}
	return nil
}

func textsOf(list *unstable.Node) (texts []string, ok bool) {
	if list.Kind != unstable.Array {
		return nil, false
	}
	for items := list.Children(); items.Next(); {
		if items.Node().Kind != unstable.String {
			return nil, false
		}
		texts = append(texts, string(items.Node().Data))
	}
	return texts, true
}

// field finds a setting by its key, in any case.
func (s *Settings) field(key string) (_ reflect.Value, exists bool) {
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if field.IsExported() && strings.EqualFold(field.Tag.Get("toml"), key) {
			return value, true
		}
	}
	return reflect.Value{}, false
}

func keys() (names []string) {
	for field := range reflect.TypeFor[Settings]().Fields() {
		if field.IsExported() {
			names = append(names, field.Tag.Get("toml"))
		}
	}
	return names
}
