package flight

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// FuzzFileName: only a name that a recorder could have written is listed, since what is listed gets pruned.
func FuzzFileName(f *testing.F) {
	for _, seed := range []string{
		"00000042-20260301T031200Z-10s.jsonl.gz", "123456789-20260301T031200Z-later-kind.jsonl.gz", "42-20260301T031200Z-10s.jsonl.gz",
		"00000042-20260231T031200Z-10s.jsonl.gz", "00000042-20260301T031200Z-10s", "00000000-x-10s.jsonl.gz", "draft",
	} {
		f.Add(seed)
	}
	ours := regexp.MustCompile(`(?s)^\d{8,}-\d{8}T\d{6}Z-.*\.jsonl\.gz$`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, name string) {
		path := filepath.Join(dir, name)
		if strings.Contains(name, "/") || os.WriteFile(path, nil, 0o644) != nil {
			return
		}
		defer func() { _ = os.Remove(path) }()
		files, err := listFiles(dir)
		if err != nil || len(files) > 0 && (!ours.MatchString(name) || files[0].path() != path) {
			t.Errorf("%q gave %+v (%v)", name, files, err)
		}
	})
}
