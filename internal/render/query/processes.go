package query

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/host"
)

const processesKey = "processes"

// ProcessFields lists those of --query-compute-apps.
func ProcessFields() []Field {
	// Here a GPU's fields go by their aliases.
	var fields []Field
	for _, f := range attributeFields() {
		if len(f.Names) > 1 && slices.Contains([]string{"gpu_name", "gpu_bus_id", "gpu_serial", "gpu_uuid"}, f.Names[1]) {
			f.Names = f.Names[1:]
			fields = append(fields, f)
		}
	}
	ofOwner := func(name string, part func(api.Owner) string) Field {
		return own(live(name, "", processesKey, func(r *Row) string { return withoutCommas(part(r.Process.Owner)) }))
	}
	memory := live("used_gpu_memory used_memory", "MiB", processesKey, func(r *Row) string { return mebibytes(r.Process.MemoryBytes.Value) })
	memory.isHeld = func(r *Row) bool { return r.Process.MemoryBytes.Valid }
	return append(fields,
		timestampField(),
		live("pid", "", processesKey, func(r *Row) string { return strconv.Itoa(r.Process.PID) }),
		live("process_name name", "", processesKey, func(r *Row) string { return withoutCommas(programOf(r.Process)) }),
		memory,
		ofOwner("user", func(o api.Owner) string { return o.User }),
		ofOwner("slurm_job", func(o api.Owner) string { return o.SlurmJob }),
		ofOwner("container", func(o api.Owner) string { return o.Container }),
		ofOwner("pod", func(o api.Owner) string { return o.Pod }),
		ofOwner("namespace", func(o api.Owner) string { return o.Namespace }),
	)
}

// withoutCommas keeps a name that a user chose from filling the next columns, where a script may look for a pid to kill.
func withoutCommas(name string) string {
	return strings.ReplaceAll(name, ",", `\x2c`)
}

// programOf gives the program as it was started, as nvidia-smi does. The daemon keeps only the short name, and may see other ids.
func programOf(p api.Process) string {
	if p.Name == "" {
		return "[Not Found]"
	}
	if host.ProcessName(p.PID) != p.Name {
		return p.Name
	}
	return cmp.Or(host.ProcessProgram(p.PID), p.Name)
}

// ProcessRows gives a row to each compute process of the GPUs' rows. A GPU that cannot be read has none.
func ProcessRows(gpus []Row) (rows []Row) {
	for _, r := range gpus {
		for _, p := range r.Sample.Processes.Value {
			if !nvml.IsGraphics(p) && r.Sample.Problem == nil {
				r.Process = p
				rows = append(rows, r)
			}
		}
	}
	return rows
}

// ProcessObjects gives each process as the socket does, with its GPU.
func ProcessObjects(rows []Row) []any {
	objects := []any{}
	for _, r := range rows {
		objects = append(objects, struct {
			Index int      `json:"index"`
			UUID  api.UUID `json:"uuid"`
			api.Process
		}{r.GPU.Index, r.GPU.UUID, r.Process})
	}
	return objects
}
