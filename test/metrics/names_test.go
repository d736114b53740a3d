package metrics

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

const namesFile = "testdata/names.txt"

func TestNamesTypesAndLabelsAreAsReleased(t *testing.T) {
	t.Parallel()
	scenario := []string{"gpus 3", "gpu * fan=30 nvlinks=1 fabric_state=3 retired_pages=0,0,0 remapped_rows=0,0,0,0", "gpu 2 mig=0",
		"gpu * arch=80", "gpu 2 arch=100 c2c nvlink_transmit=1 nvlink_receive=1 fabric_health=0xaa nvlink_errors=symbol:0:1"}
	n := simtest.Booted(t, scenario...)
	n.PlugBehind(simtest.Slot(0)+".0", simtest.Port{Speed: 32, Width: 16})
	n.PlugAdapter(simtest.Adapter{Name: "mlx5_0", PCI: "0000:a0:00.0"})
	n.Write(simtest.PortDir("mlx5_0")+"/counters/symbol_error", "1")
	n.SetAER("0000:a0:00.0", 1, 0, 0)
	n.SetDIMM(0, "A1", 1, 0)
	n.Serve("--dcgm-metrics")
	n.AwaitSample(2, "its activity is known", func(s api.Sample) bool { return s.SMActivityPercent.Valid })
	n.Expect(0, "", "selftest", "--gpu", "0,1", "--only", "sm,memory,pcie,tensor,peer,allreduce")
	n.Expect(0, "", "burn", "--gpu", "0", "--duration", "1s")
	n.Printk(simtest.Xid(0, 48), simtest.Xid(7, 48), "mce: Uncorrected hardware memory error in user-access at 4c1000")
	idle := awaitValues(n, "gpud_component_finding", "1")
	n.StageProcess(simtest.Process{PID: 7, Name: "trainer", Pod: "train-0"})
	n.StageProcess(simtest.Process{PID: 8, Name: "solver", SlurmJob: "42"})
	n.SetScenario(append(scenario, "gpu 0 processes=7:1M", "gpu 1 processes=7:1M", "gpu 2 processes=8:1M")...)
	inUse := awaitValues(n, "gpud_gpu_owner_info", "1 1 1")
	simtest.Released(t, namesFile, slices.Concat(namesOf(idle), namesOf(inUse)))
	t.Run("in the source and the manual", checkSourceAndManual) // after -release has written the list
}

func namesOf(s scrape) (lines []string) {
	for name, family := range s {
		labels := map[string]bool{}
		for _, series := range family.Metric {
			for _, l := range series.Label {
				labels[l.GetName()] = true
			}
		}
		lines = append(lines, fmt.Sprintf("%s %s {%s}", name, strings.ToLower(family.Type.String()), strings.Join(slices.Sorted(maps.Keys(labels)), ",")))
	}
	return lines
}

func checkSourceAndManual(t *testing.T) {
	files, err := filepath.Glob(repositoryPath(t, "internal/daemon/metrics/*.go"))
	simtest.Check(t, err)
	tables, err := filepath.Glob(repositoryPath(t, "internal/driver/nvml/table*.go"))
	simtest.Check(t, err)
	files = append(files, tables...)
	var source string
	for _, file := range append(files, repositoryPath(t, "internal/suite/speeds.go")) {
		source += read(t, file)
	}
	namesIn := func(text, before string) (names []string) {
		for _, match := range regexp.MustCompile(before+`((?:gpud|DCGM_FI_DEV|DCGM_FI_PROF)_\w+)`).FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
		return names
	}
	released := namesIn(read(t, namesFile), "(?m)^")
	for where, names := range map[string][]string{
		"the source": namesIn(source, `"`), "docs/metrics.md": namesIn(read(t, repositoryPath(t, "docs/metrics.md")), "`"),
	} {
		for _, name := range slices.Concat(names, released) {
			if here, there := slices.Contains(names, name), slices.Contains(released, name); here != there {
				t.Errorf("%s: in %s %v, in %s %v", name, where, here, namesFile, there)
			}
		}
	}
}
