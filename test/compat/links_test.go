package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestManualsLinksResolve(t *testing.T) {
	t.Parallel()
	readme := filepath.Join(root(t), "README.md")
	pages, err := filepath.Glob(filepath.Join(root(t), "docs", "*.md"))
	simtest.Check(t, err)
	guides, err := filepath.Glob(filepath.Join(root(t), "docs", "guides", "*.md"))
	simtest.Check(t, err)
	pages = append(pages, guides...)
	for _, page := range pages {
		link, err := filepath.Rel(root(t), page)
		simtest.Check(t, err)
		if !slices.Contains(linksIn(t, readme), link) {
			t.Errorf("README.md does not list %s", link)
		}
	}
	for _, page := range append(pages, readme) {
		for _, link := range linksIn(t, page) {
			if strings.Contains(link, "://") {
				continue
			}
			path, anchor, hasAnchor := strings.Cut(link, "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, link, err)
			} else if hasAnchor && !slices.Contains(anchorsIn(t, target), anchor) {
				t.Errorf("%s links to %s, and there is no such heading", page, link)
			}
		}
	}
}

// prose leaves out fenced code, where a comment would pass for a heading.
func prose(t *testing.T, page string) string {
	return regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(read(t, page), "")
}

func linksIn(t *testing.T, page string) []string {
	return matches(`\]\(([^)\s]+)\)`, prose(t, page))
}

// anchorsIn names a page's headings as GitHub does.
func anchorsIn(t *testing.T, page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, heading := range matches(`(?m)^#+ (.+)`, prose(t, page)) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return anchors
}
