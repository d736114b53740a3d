package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A place is where a message holds names: in each group of the pattern.
type place struct {
	// hint is in every match, and is far quicker to look for.
	hint    string
	pattern *regexp.Regexp
}

// A process chooses its own name, which may look like the words around it. So where
// there are two ways to read a message, these take the one that removes more.
var places = sync.OnceValue(func() (all []place) {
	for _, p := range [][2]string{
		// An Xid. The kernel keeps 15 bytes of a name, and they may hold a comma.
		{"name=", `\bname=(\[redacted\]|.{0,15}|.*?)(?:, |$)`},
		{"the client '", `the client '(.*)' \(pid `},
		{"in use by ", `in use by (.*) \(pid \d+\)`},
		{"user ", `(?:leased to|kept for the earlier request of) (.*) \((?:pid \d+, )?user ([^)]*)\)`},
		{", seed ", `(?:test|burn) by (?:the daemon|(.*?)), seed \d`},
		{"by ack", `cleared by ack(?: of (.*?))?(?:: (.*))?$`},
		{"erial", `[Ss]erial [Nn]umber(?::| is) ([^\s.]+)`},
		{"/", `/(?:home|users|Users)/([^/\s]+)`},
	} {
		all = append(all, place{p[0], regexp.MustCompile("(?s)" + p[1])})
	}
	return all
})

var betweenProcesses = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` \(pid \d+\), `) })

// byPlace removes the names that their place in a message gives away, and tells of each.
func byPlace(text string, learn func(string)) string {
	// All patterns see the whole text, since what one removes may be another's landmark.
	var spans [][]int
	for _, p := range places() {
		if strings.Contains(text, p.hint) {
			for _, match := range p.pattern.FindAllStringSubmatchIndex(text, -1) {
				spans = slices.AppendSeq(spans, slices.Chunk(match[2:], 2))
			}
		}
	}
	slices.SortFunc(spans, slices.Compare)

	var out strings.Builder
	done := 0
	for _, span := range spans {
		start, end := span[0], span[1]
		if start == end {
			continue
		}
		for _, name := range betweenProcesses().Split(text[start:end], -1) {
			first, _, _ := strings.Cut(name, ", ")
			learn(name)
			learn(first)
		}
		if start >= done {
			out.WriteString(text[done:start] + Mark)
		}
		done = max(done, end)
	}
	return out.String() + text[done:]
}
