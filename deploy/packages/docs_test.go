package packages

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/simtest"
)

var update = flag.Bool("update", false, "rewrite the table in docs/install.md")

func TestPageListsTheShippedSettings(t *testing.T) {
	shipped, err := os.ReadFile("gpud.toml")
	simtest.Check(t, err)
	// A setting is its comment, and then "#key = default" or "#[table]".
	setting := regexp.MustCompile(`(?m)((?:^# .*\n)+)#(\w+|\[\w+\])(?: = (.*))?$`)
	var rows []string
	for _, match := range setting.FindAllStringSubmatch(string(shipped), -1) {
		meaning := strings.TrimSpace(strings.ReplaceAll("\n"+match[1], "\n# ", " "))
		key, value := match[2], match[3]
		if value != "" {
			value = "`" + value + "`"
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |", key, value, overridesOf(t, key), meaning))
	}
	simtest.DocTable(t, "../../docs/install.md", "## Settings", rows, *update)
}

// overridesOf finds, by trying them, whether a variable and a flag can stand in for the key.
func overridesOf(t *testing.T, key string) string {
	variable, flagName := "GPUD_"+strings.ToUpper(key), strings.ReplaceAll(key, "_", "-")
	t.Setenv(variable, "")
	defaults, err := config.Load(config.Flags{"config": os.DevNull})
	simtest.Check(t, err)
	takesEffect := func(flags config.Flags) bool {
		flags["config"] = os.DevNull
		settings, err := config.Load(flags)
		return err != nil || !reflect.DeepEqual(settings, defaults)
	}

	var names []string
	t.Setenv(variable, "other")
	if takesEffect(config.Flags{}) {
		names = append(names, "`"+variable+"`")
	}
	t.Setenv(variable, "")
	if takesEffect(config.Flags{flagName: "other"}) {
		names = append(names, "`--"+flagName+"`")
	}
	return strings.Join(names, ", ")
}
