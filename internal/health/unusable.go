package health

import (
	"fmt"

	"github.com/gpud/gpud/internal/format"
)

// These note what keeps jobs off a sound card.

func (e *evaluator) checkMIGInstances(c card) {
	if c.MIG.Valid {
		e.observe(c.reading("mig", codeNoMIGInstances, c.MIG.Value && !c.hasInstances, "mig is true"))
	}
}

func (e *evaluator) checkUnownedMemory(c card) {
	used, processes := c.sample.MemoryUsedBytes, c.sample.Processes
	if !used.Valid || !processes.Valid {
		return
	}
	// An old driver counts its own reserve as used, and a container does not see every process.
	const reserve = 1 << 30
	isHeld := used.Value > max(reserve, c.MemoryBytes.Value/20) && len(processes.Value) == 0
	mayHaveHiddenOwner := e.Confined || c.Integrated.Value || c.sample.HostSharesMemory || c.Virtual.Value || c.MIG.Value
	e.observe(c.reading("processes", codeUnownedMemory, isHeld && !mayHaveHiddenOwner, format.Bytes(used.Value)+" is in use, and no process is listed"))
}

func (e *evaluator) checkOwnerGone(c card) {
	if !c.sample.Processes.Valid {
		return
	}
	evidence := ""
	for _, p := range c.sample.Processes.Value {
		if p.Gone && p.MemoryBytes.Value > 0 {
			evidence = fmt.Sprintf("pid %d is gone, and holds %s", p.PID, format.Bytes(p.MemoryBytes.Value))
			break
		}
	}
	o := c.reading("processes", codeOwnerGone, evidence != "", evidence)
	o.mustLast = !e.IsOneShot // a killed job's children keep its memory until they notice
	e.observe(o)
}
