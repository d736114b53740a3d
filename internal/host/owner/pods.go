package owner

import (
	"os"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// The kubelet's log directories. Only the names in them are read, and no part of one can hold an underscore.
const (
	// containerLogs holds POD_NAMESPACE_CONTAINER-ID.log.
	containerLogs = "var/log/containers"
	// podLogs holds NAMESPACE_POD_UID/CONTAINER.
	podLogs = "var/log/pods"
)

// podOf returns the names of the pod, its namespace and the container, as far as the logs give them.
func podOf(p placement) api.Owner {
	if p.podUID == "" {
		return api.Owner{}
	}
	for _, name := range namesIn(containerLogs) {
		name, ok := strings.CutSuffix(name, "-"+p.containerID+".log")
		if parts := strings.Split(name, "_"); ok && len(parts) == 3 {
			return api.Owner{Pod: parts[0], Namespace: parts[1], Container: parts[2]}
		}
	}
	// The kubelet cuts a link's name short at 255 bytes, and with it the id.
	for _, name := range namesIn(podLogs) {
		if parts := strings.Split(name, "_"); len(parts) == 3 && parts[2] == p.podUID {
			o := api.Owner{Namespace: parts[0], Pod: parts[1]}
			if containers := namesIn(podLogs, name); len(containers) == 1 {
				o.Container = containers[0]
			}
			return o
		}
	}
	return api.Owner{}
}

func namesIn(dir ...string) (names []string) {
	entries, _ := os.ReadDir(host.Path(dir...))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
