package owner

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

func putHostFile(name, text string) error {
	if err := os.MkdirAll(filepath.Dir(host.Path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(host.Path(name), []byte(text), 0o644)
}

// FuzzPodLogs: the names that the kubelet gave a pod's logs come back, whatever another pod's are called.
func FuzzPodLogs(f *testing.F) {
	p := placement{podUID: strings.Repeat("a", 32), containerID: strings.Repeat("b", 64)}
	f.Add("train-0", "default", "main", "a_b_c-"+strings.Repeat("c", 64)+".log")
	f.Add(strings.Repeat("p", 180), "default", "main", "a_b")
	f.Add("a", "b", "c-"+p.containerID+".log", "a_b_c_"+p.podUID)
	f.Fuzz(func(t *testing.T, pod, namespace, container, other string) {
		isName := func(name string) bool { return strings.Trim(name, ".") != "" && !strings.Contains(name, "/") }
		isOurs := strings.HasSuffix(other, p.containerID+".log") || strings.HasSuffix(other, p.podUID) && strings.Count(other, "_") == 2
		if !isName(container) || !isName(other) || isOurs || strings.ContainsAny(pod+namespace+container, "_/") {
			return
		}
		t.Setenv("GPUD_HOST_ROOT", t.TempDir())
		link := fmt.Sprintf("%s_%s_%s-%s", pod, namespace, container, p.containerID)
		link = link[:min(len(link), 255-len(".log"))] + ".log"
		for _, name := range []string{
			containerLogs + "/" + link, containerLogs + "/" + other,
			fmt.Sprintf("%s/%s_%s_%s/%s/0.log", podLogs, namespace, pod, p.podUID, container), podLogs + "/" + other + "/main/0.log",
		} {
			if putHostFile(name, "") != nil {
				return // no file can have that name
			}
		}
		if got, want := podOf(p), (api.Owner{Pod: pod, Namespace: namespace, Container: container}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

// FuzzUserOfProcess: neither a process's name nor another user's entry changes whose it is.
func FuzzUserOfProcess(f *testing.F) {
	f.Add("Uid: 0", "1000", uint32(1000))
	f.Add("\nUid:\t0", "a,b", uint32(4294967294))
	f.Setenv("GPUD_HOST_ROOT", f.TempDir())
	f.Fuzz(func(t *testing.T, name, comment string, uid uint32) {
		comment = strings.NewReplacer(":", "", "\n", "").Replace(comment)
		for file, text := range map[string]string{
			"proc/7/stat":   "7 (" + name + ") S 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 500 0 0\n",
			"proc/7/status": fmt.Sprintf("Name:\t%s\nUid:\t%d\t1\t2\t3\n", strings.ReplaceAll(name, "\n", `\n`), uid), // as the kernel escapes it
			"proc/stat":     "cpu 1 2\nbtime 1000\n",
			"etc/passwd":    fmt.Sprintf("%s\nother:x:%d:%d:%[1]s:/:/bin/sh\nours:x:%[3]d:0::/:/bin/sh\n", comment, uid+1, uid),
		} {
			if err := putHostFile(file, text); err != nil {
				t.Fatal(err)
			}
		}
		p, ok := readProcess(7, process{})
		if user := hostsUser(strconv.FormatUint(uint64(p.uid), 10)); !ok || p.uid != uid || p.started.Unix() != 1005 || user != "ours" {
			t.Errorf("got %+v (%v), of user %q", p, ok, user)
		}
	})
}

// FuzzMounts: only the last mount at /proc counts, and with hidepid only the group that it names sees others' processes.
func FuzzMounts(f *testing.F) {
	f.Add("1 2 0:3 / /proc rw - proc proc rw", "/proc - proc ", "gid=7", uint32(7))
	f.Add("", "/proc/sys", "gid=x,subset=pid", uint32(0))
	f.Fuzz(func(t *testing.T, earlier, laterPoint, options string, group uint32) {
		escaped := func(field string) string { return strings.Join(strings.Fields(field), `\040`) }
		if escaped(laterPoint) == "/proc" || escaped(laterPoint) == "" {
			return
		}
		options = escaped(options) + ",hidepid=invisible"
		got := procOptionsIn(fmt.Sprintf("%s\n23 28 0:22 / /proc rw shared:12 - proc proc %s\n24 28 0:23 / %s rw - proc proc rw\n", earlier, options, escaped(laterPoint)))
		if got != options {
			t.Fatalf("got %q, want %q", got, options)
		}
		groups := []uint32{group}
		isOpen := !hidesPIDs(got, nil) || !hidesPIDs(fmt.Sprint(got, ",gid=", group+1), groups) || !hidesPIDs(fmt.Sprint(got, ",hidepid=4,gid=", group), groups)
		if isOpen || hidesPIDs(fmt.Sprint(got, ",gid=", group), groups) {
			t.Errorf("%q is misread for group %d", got, group)
		}
	})
}
