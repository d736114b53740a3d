//go:build integration

// Package browser opens the pages of "gpud report" in Chromium.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

// The page may run no script, so one in the page around it does the measuring.
const frame = `<!DOCTYPE html><link rel="icon" href="data:,"><pre id="seen"></pre>
<iframe src="/page" style="width: %dpx; height: 800px; border: 0; color-scheme: %s" onload="
	const page = this.contentDocument, all = [...page.querySelectorAll('*')];
	for (const part of page.querySelectorAll('details')) part.open = true;
	document.getElementById('seen').textContent = JSON.stringify({
		Foreign: all.filter(e => e.matches('script, img, iframe, link, q, [style], [src]') || e.getAttributeNames().some(a => a.startsWith('on'))).length,
		Text: page.body.innerText, Title: page.title,
		Paper: getComputedStyle(page.documentElement).backgroundColor,
		Overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
		Curves: [...page.querySelectorAll('.line')].filter(e => e.getBBox().width > 0).length,
	})"></iframe>`

type sight struct {
	Foreign, Overflow, Curves int
	Text, Title, Paper        string
	// Requests lists what the page asked its server for.
	Requests []string
}

func open(t *testing.T, page string, width int, scheme string) (s sight) {
	t.Helper()
	var mutex sync.Mutex
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/":
			_, _ = fmt.Fprintf(w, frame, width, scheme)
		case "/page":
			_, _ = fmt.Fprint(w, page)
		default:
			mutex.Lock()
			defer mutex.Unlock()
			requests = append(requests, r.URL.Path)
		}
	}))
	defer server.Close()

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, simtest.Program(t, "chromium"), append(args, server.URL)...).Output()
	simtest.Check(t, err)
	seen := regexp.MustCompile(`(?s)<pre id="seen">(.+?)</pre>`).FindSubmatch(dom)
	if seen == nil {
		t.Fatalf("the frame measured nothing:\n%s", dom)
	}
	simtest.Check(t, json.Unmarshal([]byte(html.UnescapeString(string(seen[1]))), &s))
	server.Close()
	s.Requests = requests
	return s
}

const markup = `"'></title></style></svg><img src=/img onerror=document.title=1><script src=/script></script><q>`

func schema1(t *testing.T) string {
	text, err := os.ReadFile("../../report/testdata/schema1.json")
	simtest.Check(t, err)
	return string(text)
}

func isInert(t *testing.T, s sight) {
	t.Helper()
	simtest.Equal(t, "foreign elements", s.Foreign, 0)
	simtest.Equal(t, "requests", fmt.Sprint(s.Requests), "[]")
	simtest.Holds(t, s.Title, "gpud report")
}

func TestMarkupInNamesStaysText(t *testing.T) {
	n := simtest.NewNode(t, "gpus 1", "gpu 0 name=<q>A100</q><img/src=/gpu>")
	n.Boot("first")
	n.Printk(strings.Replace(simtest.Xid(0, 48), "trainer", "<img src=/p>\u202e", 1))
	s := open(t, n.Expect(1, "", "report", "-o", "-"), 1200, "light")
	isInert(t, s)
	simtest.Holds(t, s.Text, "<q>A100</q><img/src=/gpu>", `name=<img src=/p>\u202e`)
}

func TestMarkupInEverySavedStringStaysText(t *testing.T) {
	var plant func(any) any
	plant = func(value any) any {
		switch v := value.(type) {
		case string:
			if _, err := time.Parse(time.RFC3339, v); err != nil && v != "report" {
				return v + markup
			}
		case []any:
			for i := range v {
				v[i] = plant(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = plant(v[key])
			}
		}
		return value
	}
	var report any
	simtest.Check(t, json.Unmarshal([]byte(schema1(t)), &report))
	planted, err := json.Marshal(plant(report))
	simtest.Check(t, err)
	n := simtest.NewNode(t)
	n.Write("saved.json", string(planted))
	s := open(t, n.Expect(3, "", "report", "saved.json", "-o", "-"), 360, "light")
	isInert(t, s)
	simtest.Holds(t, s.Text, "node7"+markup)
}

// This also shows that the other tests could see an element and a request.
func TestThePolicyStopsWhatEscapingMissed(t *testing.T) {
	n := simtest.NewNode(t, "gpus 1")
	page := strings.Replace(n.Expect(0, "", "report", "-o", "-"), "<main>", "<main>"+markup, 1)
	s := open(t, page, 1200, "light")
	simtest.Equal(t, "foreign elements were seen", s.Foreign > 0, true)
	simtest.Equal(t, "requests", fmt.Sprint(s.Requests), "[]")
	simtest.Holds(t, s.Title, "gpud report")
	s = open(t, strings.Replace(page, "Content-Security-Policy", "none", 1), 1200, "light")
	simtest.Holds(t, fmt.Sprint(s.Requests), "/img", "/script")
}

func TestLayout(t *testing.T) {
	n := simtest.NewNode(t, "gpus 64")
	n.Write("saved.json", schema1(t))
	faulty, many := n.Expect(1, "", "report", "saved.json", "-o", "-"), n.Expect(0, "", "report", "-o", "-")
	for _, c := range []struct {
		name, page    string
		width, curves int
		scheme, paper string
	}{
		{"desk", faulty, 1200, 3, "light", "rgb(255, 255, 255)"},
		{"tablet", faulty, 780, 3, "light", "rgb(255, 255, 255)"},
		{"phone", faulty, 340, 3, "dark", "rgb(20, 23, 28)"},
		{"64 GPUs", many, 340, 0, "light", "rgb(255, 255, 255)"},
	} {
		s := open(t, c.page, c.width, c.scheme)
		isInert(t, s)
		simtest.Equal(t, c.name+": background", s.Paper, c.paper)
		simtest.Equal(t, c.name+": pixels too wide", s.Overflow, 0)
		simtest.Equal(t, c.name+": curves", s.Curves, c.curves)
	}
}
