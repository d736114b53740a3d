package compat

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/render/query"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/checks"
)

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t)
	flagsIn := func(command, help string) (lines []string) {
		_, options, _ := strings.Cut(help, "OPTIONS:")
		for _, names := range matches(`(?m)^ +(-.*?)(?:  |$)`, options) {
			kind := "switch"
			if matches(` ([A-Z])`, names) != nil {
				kind = "value"
			}
			for _, name := range matches(`(?:^| )(--?[a-zA-Z][\w-]*)`, names) {
				lines = append(lines, command+" "+name+" "+kind)
			}
		}
		return lines
	}
	help := n.Expect(0, "COMMANDS:", "--help")
	lines := flagsIn("gpud", help)
	_, list, _ := strings.Cut(help, "COMMANDS:")
	for _, command := range matches(`(?m)^ +([a-z]+)  `, list) {
		lines = append(lines, flagsIn("gpud "+command, n.Expect(0, "OPTIONS:", command, "--help"))...)
	}
	simtest.Released(t, "testdata/flags.txt", lines)
}

func TestOtherNames(t *testing.T) {
	var lines []string
	add := func(kind string, names ...string) {
		for _, name := range names {
			lines = append(lines, kind+" "+name)
		}
	}
	add("check", checks.Names()...)
	for field := range reflect.TypeFor[config.Settings]().Fields() {
		if field.IsExported() {
			add("setting", field.Tag.Get("toml"))
		}
	}
	for _, field := range query.Fields() {
		add("field", field.Names...)
	}
	for _, field := range query.ProcessFields() {
		add("process field", field.Names...)
	}
	for _, speed := range suite.Speeds {
		add("speed", speed.Check+" "+speed.Key)
	}
	for _, file := range []string{
		"internal/config/config.go", "internal/host/host.go", "internal/lease/claim.go", "internal/lease/directory.go", "cmd/gpud/internal/shell/shell.go",
	} {
		add("variable", matches(`"(GPUD_\w+)"`, read(t, root(t), file))...)
	}
	add("finding", health.Codes()...)
	// Another test holds this description to the daemon.
	var described struct {
		Paths map[string]map[string]json.RawMessage
	}
	simtest.Check(t, json.Unmarshal([]byte(read(t, root(t), "api/openapi.json")), &described))
	for path, methods := range described.Paths {
		for method, text := range methods {
			route := strings.ToUpper(method) + " " + path
			add("route", route)
			var operation struct{ Parameters []struct{ Name string } }
			_ = json.Unmarshal(text, &operation) // a path's own parameters are a list, and are in its name
			for _, parameter := range operation.Parameters {
				add("parameter", route+" "+parameter.Name)
			}
		}
	}
	simtest.Released(t, "testdata/names.txt", lines)
}
