package format

import (
	"fmt"
	"strings"

	"github.com/gpud/gpud/api"
)

// Owner writes what is known of an owner, as in "user alice, job 4242" or "user 1000, pod ml/train-0, container main".
// It is safe to print, and empty if nothing is known.
func Owner(o api.Owner) string {
	if o.Pod != "" && o.Namespace != "" {
		o.Pod = o.Namespace + "/" + o.Pod
	}
	var parts []string
	for _, part := range [][2]string{{"user", o.User}, {"job", o.SlurmJob}, {"pod", o.Pod}, {"container", o.Container}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return Printable(strings.Join(parts, ", "))
}

// Process names a process and its owner, as in "trainer (pid 4101, user alice, job 4242)". It is safe to print.
func Process(p api.Process) string {
	owner := Owner(p.Owner)
	switch {
	case p.Gone:
		return fmt.Sprintf("pid %d (which no longer exists)", p.PID)
	case p.Name == "":
		return fmt.Sprintf("pid %d (as the driver numbers it)", p.PID)
	case owner == "":
		return fmt.Sprintf("%s (pid %d)", Printable(p.Name), p.PID)
	}
	return fmt.Sprintf("%s (pid %d, %s)", Printable(p.Name), p.PID, owner)
}
