package compat

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers is the import rule: a package may import only those in later layers. A package
// with no entry of its own belongs to its parent's, and may import the rest of that folder.
var layers = [][]string{
	{"cmd/gpud"},
	{"internal/daemon", "internal/report"},
	{"internal/node", "internal/render"},
	{"internal/status"},
	{"internal/sensor"},
	{"internal/worker"},
	{"selftest"},
	{"internal/workload"},
	{"internal/harness"},
	{"kernels", "device"},
	{"internal/status/local", "internal/lease"},
	{"internal/status/history", "internal/config"},
	{"internal/compare", "internal/worker/pause"},
	{"internal/health"},
	{"internal/driver", "internal/mathref"},
	{"internal/kernlog", "internal/suite"},
	{"internal/identity"},
	{"internal/host", "internal/textfile", "internal/errcode", "internal/format", "internal/version", "client"},
	{"api"},
}

// layerOf returns the folder that a package belongs to and its layer, or -1.
func layerOf(pkg string) (folder string, layer int) {
	for folder = pkg; folder != "."; folder = filepath.Dir(folder) {
		if layer := slices.IndexFunc(layers, func(folders []string) bool { return slices.Contains(folders, folder) }); layer >= 0 {
			return folder, layer
		}
	}
	return "", -1
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(goTool(t, root(t), "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/gpud")) {
		paths := strings.Fields(line)
		importer, isOurs := strings.CutPrefix(paths[0], module+"/")
		if !isOurs {
			continue
		}
		folder, layer := layerOf(importer)
		if layer < 0 {
			t.Errorf("%s is in no layer", importer)
		}
		for _, path := range paths[1:] {
			imported, isOurs := strings.CutPrefix(path, module+"/")
			importedFolder, importedLayer := layerOf(imported)
			host, _, _ := strings.Cut(path, "/")
			switch {
			case isOurs && importedFolder != folder && importedLayer <= layer:
				t.Errorf("%s imports %s, which is not below it", importer, imported)
			case importer == "api" && strings.Contains(host, "."):
				t.Errorf("api imports %s, which is not in the standard library", path)
			}
		}
	}
}

func TestEveryLayerExists(t *testing.T) {
	t.Parallel()
	for _, folder := range slices.Concat(layers...) {
		if _, err := os.Stat(filepath.Join(root(t), folder)); err != nil {
			t.Error(err)
		}
	}
}
