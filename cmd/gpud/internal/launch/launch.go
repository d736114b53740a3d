// Package launch turns this process into another program, as env(1) does. With no
// wrapper left, that program's streams, terminal, signals and exit status are its own.
package launch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Find returns the program's path. The error matches [fs.ErrNotExist] if there is no
// such file; any other means that there is one, which cannot be run.
func Find(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, runnable(name)
	}
	search, set := os.LookupEnv("PATH")
	if !set {
		search = "/bin:/usr/bin"
	}
	failure := fs.ErrNotExist
	for dir := range strings.SplitSeq(search, ":") {
		path := cmp.Or(dir, ".") + string(filepath.Separator) + name
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		failure = runnable(path)
		if failure == nil {
			return path, nil
		}
	}
	return "", failure
}

func runnable(path string) error {
	_, err := exec.LookPath(path)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.Unwrap(err)
}

// Exec returns only if it fails.
func Exec(path string, args []string) error {
	runtime.LockOSThread() // the signal mask is the thread's
	restoreSignals()
	err := syscall.Exec(path, args, os.Environ())
	if errors.Is(err, syscall.ENOEXEC) && isText(path) {
		return syscall.Exec("/bin/sh", append([]string{"sh", path}, args[1:]...), os.Environ())
	}
	return err
}

// isText tells a script with no #! line from a program for another machine.
func isText(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, 80)
	n, _ := file.Read(start)
	return !strings.Contains(string(start[:n]), "\x00")
}
