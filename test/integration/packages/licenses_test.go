//go:build integration

package packages

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

const licences = "share/licenses/gpud/third-party.txt"

func TestEachFormHoldsTheLicencesOfWhatIsLinked(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *scratchRoot) {
		installer := r.installer(older)
		if r.format == "deb" { // as in Debian's and Ubuntu's slim images
			installer.Args = slices.Insert(installer.Args, slices.Index(installer.Args, "--install"), "--path-exclude=/usr/share/doc/*")
		}
		output(t, installer)
		text := read(t, r.path("usr/"+licences))
		built, err := buildinfo.ReadFile(r.path(binary))
		simtest.Check(t, err)

		dirs := map[string]string{"Go " + built.GoVersion: run(t, "go", "env", "GOROOT")}
		for _, module := range built.Deps {
			dirs[module.Path+" "+module.Version] = run(t, "go", "list", "-m", "-f", "{{.Dir}}", module.Path)
		}
		for module, dir := range dirs {
			var files []string
			for _, pattern := range []string{"LICENSE*", "NOTICE", "PATENTS"} {
				found, err := filepath.Glob(filepath.Join(strings.TrimSpace(dir), pattern))
				simtest.Check(t, err)
				files = append(files, found...)
			}
			simtest.Equal(t, module+" has a licence", len(files) > 0, true)
			for _, file := range files {
				section := module + ": " + filepath.Base(file) + "\n" + strings.Repeat("=", 80) + "\n\n" + read(t, file)
				simtest.Equal(t, "it holds "+file, strings.Contains(text, section), true)
			}
		}
		for phrase, want := range map[string]bool{
			"src/vendor/golang.org/x/net/LICENSE": true, "U.S. Government End Users Notice": true, // the end of nvml.h's
			"pgregory.net/rapid": false, "go-md2man": false, built.Main.Path: false, checkout(t): false,
		} {
			simtest.Equal(t, "it holds "+phrase, strings.Contains(text, phrase), want)
		}
	})
}

// A program whose library has a licence in each kind of place. Only what is linked counts.
func TestLicencesAreThoseOfTheLinkedPackages(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"go.mod":  "module example.com/program\ngo 1.26\nrequire example.com/library v1.2.3\nreplace example.com/library => ./library\n",
		"LICENSE": "unwanted: the program's own",
		"main.go": "package main\nimport _ \"example.com/library/fork/used\"\nfunc main() {}\n",
		"tag.go":  "//go:build extra\npackage main\nimport _ \"example.com/library/tagged\"\n",

		"library/go.mod":                  "module example.com/library\ngo 1.26\n",
		"library/Licence.md":              "wanted: the top",
		"library/NOTICE":                  "wanted: the notice",
		"library/PATENTS":                 "wanted: the patents",
		"library/license_check.sh":        "unwanted: a script",
		"library/fork/COPYING":            "wanted: above a package",
		"library/fork/used/used.go":       "package used\nimport _ \"embed\"\n//go:embed font/a\nvar Font string\n",
		"library/fork/used/used.h":        "/* version 1 */\n/*\n * Copyright, wanted: a header\n */\nint unwanted;\n",
		"library/fork/used/LICENSE-MIT":   "wanted: beside a package",
		"library/fork/used/font/a":        "a",
		"library/fork/used/font/LICENSE":  "wanted: beside an embedded file",
		"library/tagged/tagged.go":        "package tagged\n",
		"library/tagged/LICENSES/MIT.txt": "wanted: by a build tag",
		"library/unused/unused.go":        "package unused\n",
		"library/unused/LICENSE":          "unwanted: not linked",
	} {
		write(t, filepath.Join(dir, name), content, 0o644)
	}
	gather := func() *exec.Cmd {
		return exec.CommandContext(t.Context(), "env", "-C", dir, checkout(t)+"/deploy/packages/licenses.sh", "tree")
	}
	run(t, "go", "build", "-C", dir, "-trimpath", "-tags", "extra", "-o", "tree/bin/gpud")
	output(t, gather())
	text := read(t, dir+"/tree/"+licences)
	simtest.Equal(t, "the wanted texts", strings.Count(text, "wanted: "), 8)
	simtest.Equal(t, "it holds an unwanted one", strings.Contains(text, "unwanted"), false)
	simtest.Holds(t, text, "\nexample.com/library v1.2.3: fork/COPYING\n", "The Go Authors")

	// A notice is no licence, nor is one in a folder that is not above the package.
	write(t, dir+"/library/Licence.md", "", 0o644)
	simtest.Check(t, os.RemoveAll(dir+"/library/tagged/LICENSES"))
	refuses(t, gather(), "example.com/library v1.2.3 is linked into tree/bin/gpud, but has no LICENSE or COPYING file in "+dir+"/library/tagged")
	_, err := os.Stat(dir + "/tree/" + licences)
	simtest.Equal(t, "the earlier list is gone", os.IsNotExist(err), true)

	run(t, "go", "mod", "edit", "-C", dir, "-require=example.com/library@v1.2.4")
	refuses(t, gather(), "These differ: example.com/library v1.2.3,example.com/library v1.2.4")
}
