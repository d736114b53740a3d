package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A namePattern is where the driver's text, or a path, holds names: in each group of the pattern.
type namePattern struct {
	// hint is in every match, and is far quicker to look for.
	hint    string
	pattern *regexp.Regexp
}

// A process chooses its own name, which may look like the words around it. So where
// there are two ways to read a message, these take the one that removes more.
var namePatterns = sync.OnceValue(func() (all []namePattern) {
	for _, p := range [][2]string{
		// An Xid. The kernel keeps 15 bytes of a name, and they may hold a comma.
		{"name=", `\bname=(\[redacted\]|.{0,15}|.*?)(?:, |$)`},
		{"the client '", `the client '(.*)' \(pid `},
		{"erial", `[Ss]erial [Nn]umber(?::| is) ([^\s.]+)`},
		{"/", `/(?:home|users|Users)/([^/\s]+)`},
	} {
		all = append(all, namePattern{p[0], regexp.MustCompile("(?s)" + p[1])})
	}
	return all
})

// byPattern removes the names that their place in a text gives away, and hands each to learn.
func byPattern(text string, learn func(string)) string {
	// All patterns see the whole text, since what one removes may be another's landmark.
	var spans [][]int
	for _, p := range namePatterns() {
		if strings.Contains(text, p.hint) {
			for _, match := range p.pattern.FindAllStringSubmatchIndex(text, -1) {
				spans = slices.AppendSeq(spans, slices.Chunk(match[2:], 2))
			}
		}
	}
	for _, span := range spans {
		if name := text[span[0]:span[1]]; name != "" {
			first, _, _ := strings.Cut(name, ", ")
			learn(name)
			learn(first)
		}
	}
	return blankOut(text, spans)
}

// blankOut puts one mark in the place of each span, or of each run of spans that overlap.
func blankOut(text string, spans [][]int) string {
	slices.SortFunc(spans, slices.Compare)
	var out strings.Builder
	done := 0
	for _, span := range spans {
		start, end := span[0], span[1]
		if start == end {
			continue
		}
		if start >= done {
			out.WriteString(text[done:start] + Mark)
		}
		done = max(done, end)
	}
	return out.String() + text[done:]
}
