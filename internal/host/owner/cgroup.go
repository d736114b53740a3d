package owner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
)

const (
	decimal     = "0123456789"
	hexadecimal = decimal + "abcdef"
	// shortID is how much of a container's id Docker, Podman and crictl show.
	shortID = 12
)

// A placement is what a process's cgroups say of it.
type placement struct {
	slurmJob, containerID, podUID string
}

func (p placement) owner() api.Owner {
	o := podOf(p)
	o.SlurmJob = p.slurmJob
	o.Container = cmp.Or(o.Container, p.containerID[:min(shortID, len(p.containerID))])
	return o
}

// parseCgroups reads /proc/PID/cgroup, which has a line for each hierarchy in v1 and one in v2.
// The outermost name counts, since a job may make cgroups of any name beneath its own.
func parseCgroups(text string) (p placement) {
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		names := strings.Split(fields[2], "/")
		// So may a user, beneath their own systemd. Rootless containers are there, but no job or pod is.
		isDelegated := false
		for i, name := range names {
			isDelegated = isDelegated || strings.HasPrefix(name, "user@")
			if !isDelegated {
				p.slurmJob = cmp.Or(p.slurmJob, slurmJobIn(name, names[i+1:]))
				p.podUID = cmp.Or(p.podUID, podUIDIn(name))
			}
			p.containerID = cmp.Or(p.containerID, containerIDIn(name))
		}
	}
	return p
}

// slurmJobIn takes a cgroup's name and those beneath it. Slurm's layouts are:
//
//	v1: slurm/uid_1000/job_42, or slurm_NODE/uid_1000/job_42
//	v2: slurmstepd.scope/job_42, or NODE_slurmstepd.scope/job_42
//	v2 from 26.05: slurmstepd.scope/s8FXM671P7DM00, which has the job's SLUID in place of its number
func slurmJobIn(name string, beneath []string) string {
	isV1 := name == "slurm" || strings.HasPrefix(name, "slurm_")
	isV2 := strings.Contains(name, "slurmstepd") && strings.HasSuffix(name, ".scope")
	if isV1 && len(beneath) > 0 && strings.HasPrefix(beneath[0], "uid_") {
		beneath = beneath[1:]
	}
	if !isV1 && !isV2 || len(beneath) == 0 {
		return ""
	}
	if number, ok := strings.CutPrefix(beneath[0], "job_"); ok && len(number) <= 10 && consistsOf(number, decimal) {
		return number
	}
	if code, ok := strings.CutPrefix(beneath[0], "s"); ok && isV2 && len(code) == 13 && consistsOf(code, decimal+"ABCDEFGHJKMNPQRSTVWXYZ") {
		return beneath[0]
	}
	return ""
}

// podUIDIn reads podUID from the cgroupfs driver, and kubepods-burstable-podUID.slice from
// the systemd driver, which has underscores for the dashes. A static pod's UID has neither.
func podUIDIn(name string) string {
	name, _, _ = strings.Cut(name, ".slice")
	uid, ok := strings.CutPrefix(name, "pod")
	if !ok && strings.Contains(name, "kubepods") {
		_, uid, _ = strings.Cut(name, "-pod")
	}
	uid = strings.ReplaceAll(uid, "_", "-")
	if (len(uid) == 32 || len(uid) == 36) && consistsOf(uid, hexadecimal+"-") {
		return uid
	}
	return ""
}

// containerIDIn reads a bare id, or one as in docker-ID.scope, cri-containerd-ID.scope, crio-ID,
// libpod-ID.scope and SLICE:cri-containerd:ID. A container's monitor, conmon, is not in the container.
func containerIDIn(name string) string {
	words := strings.FieldsFunc(strings.TrimSuffix(name, ".scope"), func(r rune) bool { return r == '-' || r == ':' })
	if len(words) == 0 || slices.Contains(words, "conmon") {
		return ""
	}
	if id := words[len(words)-1]; len(id) == 64 && consistsOf(id, hexadecimal) {
		return id
	}
	return ""
}

func consistsOf(text, alphabet string) bool {
	return text != "" && strings.Trim(text, alphabet) == ""
}
