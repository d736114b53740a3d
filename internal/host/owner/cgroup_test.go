package owner

import (
	"strings"
	"testing"
)

const (
	id  = "34dc0b5e626f2c5c4c5170e34b10e7654ce36f0fcd532739f4445baabea00000"
	uid = "1f0c6a52-7b1e-4c0d-9a53-0242ac120002"
)

var (
	slice  = "kubepods-burstable-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice"
	static = strings.ReplaceAll(uid, "-", "")
	inPod  = placement{containerID: id, podUID: uid}
)

var cgroupCases = map[string]placement{
	"0::/user.slice/user-1000.slice/session-3.scope":                         {},
	"0::/system.slice/slurmd.service":                                        {},
	"0::/system.slice/slurmstepd.scope/system":                               {},
	"0::/system.slice/slurmstepd.scope/job_42/step_batch/user/task_0":        {slurmJob: "42"},
	"0::/system.slice/gpu-1_slurmstepd.scope/job_42/step_0/user/task_3":      {slurmJob: "42"},
	"0::/system.slice/slurmstepd.scope/s8FXM671P7DM00/step_0/user/task_0":    {slurmJob: "s8FXM671P7DM00"},
	"0::/system.slice/slurmstepd.scope/job_42/step_0/user/slurm/uid_1/job_7": {slurmJob: "42"},
	"0::/user.slice/user-1.slice/user@1.service/slurmstepd.scope/job_42":     {},
	"0::/batch/job_42": {},
	"5:pids:/system.slice/slurmd.service\n4:freezer:/slurm/uid_1000/job_42/step_0\n0::/": {slurmJob: "42"},
	"3:cpu,cpuacct:/slurm_gpu-1/uid_1000/job_42/step_extern":                             {slurmJob: "42"},
	"3:cpuset:/slurm/uid_1000/job_42/step_0\n2:pids:/docker/" + id:                       {slurmJob: "42", containerID: id},
	"0::/system.slice/docker-" + id + ".scope":                                           {containerID: id},
	"0::/machine.slice/libpod-" + id + ".scope/container":                                {containerID: id},
	"0::/libpod_parent/libpod-" + id:                                                     {containerID: id},
	"0::/user.slice/user-1.slice/user@1.service/user.slice/libpod-" + id + ".scope":      {containerID: id},
	"0::/machine.slice/libpod-conmon-" + id + ".scope":                                   {},
	"0::/default/" + id: {containerID: id},
	"9:memory:/kubepods/besteffort/pod" + uid + "/" + id:                                          inPod,
	"0::/kubepods/pod" + uid + "/crio-" + id:                                                      inPod,
	"0::/../../pod" + uid + "/" + id:                                                              inPod,
	"0::/kubepods/burstable/pod" + static + "/" + id:                                              {containerID: id, podUID: static},
	"0::/kubepods.slice/kubepods-burstable.slice/" + slice + "/cri-containerd-" + id + ".scope":   inPod,
	"0::/kubepods.slice/kubepods-burstable.slice/" + slice + "/crio-" + id + ".scope/container":   inPod,
	"0::/kubelet.slice/kubelet-kubepods.slice/kubelet-" + slice + "/docker-" + id + ".scope":      inPod,
	"4:devices:/system.slice/containerd.service/" + slice + ":cri-containerd:" + id:               inPod,
	"0::/" + slice + "/cri-containerd-" + id + ".scope/system.slice/slurmstepd.scope/job_42/step": {"42", id, uid},
}

func TestCgroupsGiveJobsContainersAndPods(t *testing.T) {
	for text, want := range cgroupCases {
		if got := parseCgroups(text + "\n"); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func FuzzCgroups(f *testing.F) {
	for text := range cgroupCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p := parseCgroups(text)
		for _, part := range []string{p.slurmJob, p.containerID, p.podUID} {
			if len(part) > 64 || strings.Trim(strings.ToLower(part), decimal+"abcdefghijklmnopqrstuvwxyz-") != "" {
				t.Errorf("%q is no id", part)
			}
		}
	})
}
