package packages

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/simtest"
)

func TestShippedSettingsShowEveryDefault(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GPUD_") {
			t.Setenv(name, "")
		}
	}
	load := func(text string) config.Settings {
		path := filepath.Join(t.TempDir(), "gpud.toml")
		simtest.Check(t, os.WriteFile(path, []byte(text), 0o644))
		settings, err := config.Load(config.Flags{"config": path})
		simtest.Check(t, err)
		return settings
	}
	shipped, err := os.ReadFile("gpud.toml")
	simtest.Check(t, err)
	// Prose has a space after its #, and a setting has none.
	uncommented := regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(string(shipped), "$1")

	defaults := load("")
	if got := load(string(shipped)); !reflect.DeepEqual(got, defaults) {
		t.Errorf("as shipped it gives %+v, want %+v", got, defaults)
	}
	shown := reflect.ValueOf(load(uncommented))
	for field, want := range reflect.ValueOf(defaults).Fields() {
		if !field.IsExported() {
			continue
		}
		key, got := field.Tag.Get("toml"), shown.FieldByIndex(field.Index)
		if !strings.Contains(uncommented, "\n"+key+" = ") && !strings.Contains(uncommented, "\n["+key+"]\n") {
			t.Errorf("gpud.toml does not show %s", key)
		}
		bothEmpty := (got.Kind() == reflect.Slice || got.Kind() == reflect.Map) && got.Len()+want.Len() == 0
		if !bothEmpty && !reflect.DeepEqual(got.Interface(), want.Interface()) {
			t.Errorf("gpud.toml shows %s as %v, but its default is %v", key, got, want)
		}
	}
}
