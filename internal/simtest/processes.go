package simtest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"time"
)

// bootTime is when the host of staged processes booted.
const bootTime = 1_700_000_000

// A Process is one to stage in the host's /proc. The scenario's "processes" puts its pid on a GPU.
type Process struct {
	PID  int
	Name string
	UID  int
	// User, if set, is the name that the host gives to UID.
	User string
	// Age is how long ago it started.
	Age time.Duration
	// SlurmJob, or else Pod with Namespace and Container, gives it such a cgroup, and the kubelet's logs.
	SlurmJob                  string
	Pod, Namespace, Container string
}

// StageProcess puts a process in the host's /proc, in the place of any that had its pid.
func (n *Node) StageProcess(p Process) {
	n.T.Helper()
	cgroup := fmt.Sprintf("/user.slice/user-%d.slice/session-1.scope", p.UID)
	if p.SlurmJob != "" {
		cgroup = "/system.slice/slurmstepd.scope/job_" + p.SlurmJob + "/step_0/user/task_0"
	} else if p.Pod != "" {
		namespace := cmp.Or(p.Namespace, "default")
		container := cmp.Or(p.Container, "main")
		uid := fmt.Sprintf("%.16x", sha256.Sum256([]byte(namespace+p.Pod)))
		id := fmt.Sprintf("%x", sha256.Sum256([]byte(uid+container)))
		cgroup = "/kubepods.slice/kubepods-pod" + uid + ".slice/cri-containerd-" + id + ".scope"
		n.Write(fmt.Sprintf("host/var/log/pods/%s_%s_%s/%s/0.log", namespace, p.Pod, uid, container), "")
		n.Write(fmt.Sprintf("host/var/log/containers/%s_%s_%s-%s.log", p.Pod, namespace, container, id), "")
	}
	if p.User != "" {
		n.Write("host/etc/passwd", fmt.Sprintf("%s:x:%d:%[2]d::/:/bin/sh\n", p.User, p.UID)+n.Read("host/etc/passwd"))
	}
	n.Write("host/proc/stat", fmt.Sprintln("btime", bootTime))
	dir := fmt.Sprintf("host/proc/%d/", p.PID)
	ticks := (time.Since(time.Unix(bootTime, 0)) - p.Age) / (10 * time.Millisecond)
	n.Write(dir+"cgroup", "0::"+cgroup+"\n")
	n.Write(dir+"status", fmt.Sprintf("Name:\t%s\nUid:\t%d\t%[2]d\t%[2]d\t%[2]d\n", p.Name, p.UID))
	n.Write(dir+"stat", fmt.Sprintf("%d (%s) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %d 0 0\n", p.PID, p.Name, ticks))
	n.Write(dir+"comm", p.Name+"\n")
}

// EndProcess takes a process out of the host's /proc.
func (n *Node) EndProcess(pid int) {
	n.T.Helper()
	Check(n.T, os.RemoveAll(n.Path(fmt.Sprint("host/proc/", pid))))
}

// MountProc gives the host's /proc these options, such as "hidepid=invisible". From then
// on the host shows all its processes, so one on a GPU that has not been staged is gone.
func (n *Node) MountProc(options string) {
	n.T.Helper()
	n.Write("host/proc/1/mountinfo", "23 28 0:22 / /proc rw,nosuid,nodev,noexec,relatime shared:12 - proc proc rw,"+options+"\n")
}
