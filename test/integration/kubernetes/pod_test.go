//go:build integration

package kubernetes

import (
	"path"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

type pod struct {
	HostPID                    bool
	InitContainers, Containers []container
	Volumes                    []struct {
		Name     string
		HostPath struct{ Path string }
	}
}

type container struct {
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct{ FieldRef struct{ FieldPath string } }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	LivenessProbe struct{ HTTPGet struct{ Path, Port string } }
	Resources     struct{ Limits, Requests map[string]string }
	VolumeMounts  []struct{ Name, MountPath string }
}

// place returns where on the simulated node a container finds a path: under host/ for a volume of
// the host's, and under volumes/ for any other. Elsewhere the container has only its read-only image.
func (p pod) place(t *testing.T, n *simtest.Node, c container, inside string) string {
	t.Helper()
	for _, mount := range c.VolumeMounts {
		rest, isUnder := strings.CutPrefix(inside+"/", mount.MountPath+"/")
		for _, volume := range p.Volumes {
			switch {
			case !isUnder || volume.Name != mount.Name:
			case volume.HostPath.Path != "":
				return n.Path(path.Join("host", volume.HostPath.Path, rest))
			default:
				return n.Path(path.Join("volumes", volume.Name, rest))
			}
		}
	}
	t.Fatalf("no volume holds %s", inside)
	return ""
}

// enter gives the node's commands a container's environment.
func (p pod) enter(t *testing.T, n *simtest.Node, c container) {
	t.Helper()
	simtest.Equal(t, "the command", strings.Join(c.Command, " "), "/usr/bin/gpud")
	n.Env = append(n.Env, "GPUD_SELFTEST_INTERVAL=1h", "KUBERNETES_SERVICE_HOST=127.0.0.1")
	for _, v := range c.Env {
		switch {
		case v.Name == "GPUD_HOST_ROOT":
			for _, name := range []string{"dev/kmsg", "proc", "sys"} {
				simtest.Equal(t, "the host's "+name, p.place(t, n, c, path.Join(v.Value, name)), n.Path("host/"+name))
			}
			v.Value = n.Path("host")
		case v.ValueFrom.FieldRef.FieldPath == "spec.nodeName":
			v.Value = "node7"
		case path.IsAbs(v.Value):
			v.Value = p.place(t, n, c, v.Value)
		}
		n.Env = append(n.Env, v.Name+"="+v.Value)
	}
}
