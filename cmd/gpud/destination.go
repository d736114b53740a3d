package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/render/sheet"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/report/outfile"
	"github.com/gpud/gpud/internal/report/webpage"
)

// A destination is where "gpud report" puts its page and its JSON.
type destination struct {
	// name is empty unless the user chose one. suffix is the page's.
	dir, name, suffix                 string
	printsPage, printsJSON, savesJSON bool
}

// destinationOf finds all that is wrong with --output before any time is spent.
func destinationOf(c *cli.Context) (destination, error) {
	to := destination{dir: ".", suffix: ".html", printsJSON: c.Bool("json"), savesJSON: c.Bool("test")}
	path := c.String("output")
	switch info, err := os.Stat(path); {
	case path == "" && c.IsSet("output"):
		return to, errcode.Usagef("--output is empty. Give a file, a directory, or - for standard output.")
	case path == "":
	case path == "-" && to.printsJSON:
		return to, errcode.Usagef("--json and --output - each take standard output. Give only one.")
	case path == "-":
		to.printsPage = true
		if !to.savesJSON {
			return to, nil
		}
	case err == nil && info.IsDir(), strings.HasSuffix(path, "/"):
		to.dir = path
	case strings.EqualFold(filepath.Ext(path), ".json"):
		return to, errcode.Usagef("--output names the HTML page, and %q is a name for JSON. For that, use --json.", path)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return to, errcode.Usagef("cannot write %q: %v. Choose another place with --output.", path, errors.Unwrap(err))
	default:
		to.dir = filepath.Dir(path)
		to.suffix = filepath.Ext(path)
		to.name = strings.TrimSuffix(filepath.Base(path), to.suffix)
		if to.name == "" {
			to.name = to.suffix
			to.suffix = ""
		}
		if beside := filepath.Join(to.dir, to.name+".json"); to.savesJSON && outfile.Exists(beside) {
			path = beside
		}
		if outfile.Exists(path) {
			return to, errcode.Usagef("%q exists, and gpud overwrites nothing. Move it away, or give --output a new name, a directory or -.", path)
		}
	}
	if err := outfile.Try(to.dir); err != nil {
		return to, errcode.Usagef("cannot write in %q: %v. Choose another place with --output.", to.dir, err)
	}
	return to, nil
}

// write delivers all that it can, whatever else fails.
func (to destination) write(d *report.Data) error {
	var page, data bytes.Buffer
	if err := webpage.Write(&page, d); err != nil {
		return err
	}
	if to.printsJSON || to.savesJSON {
		if err := render.JSON(&data, d); err != nil {
			return err
		}
	}
	var files []outfile.File
	if !to.printsPage {
		files = append(files, outfile.File{Suffix: to.suffix, Content: page.Bytes()})
	}
	if to.savesJSON {
		files = append(files, outfile.File{Suffix: ".json", Content: data.Bytes()})
	}
	paths, saveErr := outfile.Save(to.dir, cmp.Or(to.name, nameOf(d)), files...)
	if saveErr != nil {
		saveErr = fmt.Errorf("writing in %q: %w", to.dir, saveErr)
		if to.savesJSON { // minutes of tests are worth a second try
			paths, _ = outfile.Save(os.TempDir(), nameOf(d), files...)
		}
	}

	var printErr error
	var messages io.Writer = os.Stderr
	switch {
	case to.printsPage:
		_, printErr = page.WriteTo(os.Stdout)
	case to.printsJSON:
		_, printErr = data.WriteTo(os.Stdout)
	default:
		messages = os.Stdout
	}
	lines := []string{string(d.Verdict) + ": " + webpage.Summary(d)}
	if to.savesJSON && d.Selftest != nil {
		cards, _ := d.Cards()
		measured := report.Measured(cards)
		printErr = cmp.Or(printErr, render.SpeedSheet(messages, measured))
		if caveat := sheet.Caveat(measured); caveat != "" {
			lines[0] += " (" + caveat + ")"
		}
	}
	if steps := webpage.Steps(d); len(steps) > 1 { // the summary has only the worst
		for _, step := range steps {
			if step != d.Detail {
				lines = append(lines, "  also "+step)
			}
		}
	}
	for _, path := range paths {
		lines = append(lines, "Wrote "+path)
	}
	for _, line := range lines {
		_, err := fmt.Fprintln(messages, format.Printable(line))
		printErr = cmp.Or(printErr, err)
	}
	return cmp.Or(saveErr, printErr)
}

// nameOf gives a name that sorts by host and then by time, and is safe whatever a saved report calls its host.
func nameOf(d *report.Data) string {
	parts := []string{"gpud-report"}
	host, _, _ := strings.Cut(d.Host, ".")
	host = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_' {
			return r
		}
		return -1
	}, host)
	if host != "" && !d.Redacted {
		parts = append(parts, fmt.Sprintf("%.64s", host))
	}
	return strings.Join(append(parts, cmp.Or(d.Time, time.Now()).UTC().Format("20060102-150405")), "-")
}
