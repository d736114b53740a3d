package compare

import "bytes"

// A pruner copies a report without the parts that are not compared. They are three
// quarters of it, and encoding/json passes over them several times slower.
type pruner struct {
	in, out []byte
	at      int
}

// The depths of values in a report.
const (
	checkDepth = 4 // report, gpus, a GPU, checks, a check
	maxDepth   = 32
)

// prune returns text as it is if it cannot follow it, for encoding/json to say why.
func (p *pruner) prune(text []byte) []byte {
	p.in = text
	p.out = p.out[:0]
	p.at = 0
	if !p.value(0, true) || p.at < len(text) {
		return text
	}
	return p.out
}

func isUnused(key []byte, depth int) bool {
	switch string(key) {
	case `"sms"`, `"parts"`, `"bad_sms"`, `"not_covered"`, `"unavailable"`, `"duration_seconds"`:
		return true
	}
	return depth == checkDepth && string(key) == `"detail"`
}

// next passes over white space, and returns 0 at the end.
func (p *pruner) next() byte {
	for ; p.at < len(p.in); p.at++ {
		if c := p.in[p.at]; c != ' ' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *pruner) value(depth int, keep bool) bool {
	first := p.next()
	if first == '{' || first == '[' {
		return depth < maxDepth && p.container(first, depth, keep)
	}
	token := p.scalar()
	if keep {
		p.out = append(p.out, token...)
	}
	return len(token) > 0
}

// scalar finds where a string or a literal ends. Those that are kept are checked when decoded.
func (p *pruner) scalar() []byte {
	rest := p.in[p.at:]
	end := 0
	if len(rest) > 0 && rest[0] == '"' {
		for end = 1; end < len(rest) && rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		end++
		if end > len(rest) {
			return nil
		}
	} else {
		for end < len(rest) && isLiteral(rest[end]) {
			end++
		}
	}
	p.at += end
	return rest[:end]
}

func isLiteral(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c == '.' || c == '-' || c == '+' || c == 'E'
}

func (p *pruner) container(opener byte, depth int, keep bool) bool {
	closer := byte(']')
	if opener == '{' {
		closer = '}'
	}
	if keep {
		p.out = append(p.out, opener)
	}
	empty := len(p.out)
	p.at++
	for more := p.next() != closer; more; {
		before := len(p.out)
		if keep && before > empty {
			p.out = append(p.out, ',')
		}
		wanted := keep
		if opener == '{' {
			p.next()
			key := p.scalar()
			if len(key) == 0 || key[0] != '"' || p.next() != ':' {
				return false
			}
			p.at++
			wanted = keep && !isUnused(key, depth)
			if wanted {
				p.out = append(append(p.out, key...), ':')
			}
		}
		if !p.value(depth+1, wanted) {
			return false
		}
		if !wanted || opener == '[' && depth+1 == checkDepth && !isCompared(p.out[before:]) {
			p.out = p.out[:before]
		}
		more = p.next() == ','
		if more {
			p.at++
		}
	}
	if p.next() != closer {
		return false
	}
	p.at++
	if keep {
		p.out = append(p.out, closer)
	}
	return true
}

func isCompared(check []byte) bool {
	return bytes.Contains(check, []byte(`"measurements":`)) || bytes.Contains(check, []byte(`"digest":`))
}
