package mathref

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
)

// sample is one line of testdata/mpmath.txt.
type sample struct {
	x     Args
	want  float64
	exact bool
}

func readSamples(t *testing.T) map[string][]sample {
	t.Helper()
	text, err := os.ReadFile("testdata/mpmath.txt")
	if err != nil {
		t.Fatal(err)
	}
	parse := func(field string) float64 {
		value, err := strconv.ParseFloat(field, 64)
		if err != nil {
			t.Fatal(err)
		}
		return value
	}

	samples := map[string][]sample{}
	var name string
	var exact bool
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		last := len(fields) - 1
		switch fields[0] {
		case "#":
		case "=":
			name, exact = fields[1], fields[last] == "exact"
		default:
			s := sample{want: parse(fields[last]), exact: exact}
			for i, field := range fields[:last] {
				s.x[i] = float32(parse(field))
			}
			samples[name] = append(samples[name], s)
		}
	}
	return samples
}

// relativeTolerance is at most a 64th of a float32 ULP. Next to a zero
// of the functions listed float64 itself cancels, so they get a quarter of one.
func relativeTolerance(name string) float64 {
	switch name {
	case "j0f", "j1f", "y0f", "y1f", "lgammaf":
		return 0x1p-26
	}
	return 0x1p-30
}

func TestReferencesMatchMpmath(t *testing.T) {
	samples := readSamples(t)
	for _, f := range Functions() {
		t.Run(f.Name, func(t *testing.T) {
			if len(samples[f.Name]) == 0 {
				t.Fatal("no samples: add the function to testdata/generate.py")
			}
			for _, s := range samples[f.Name] {
				got := f.reference(s.x)
				matches := math.Abs(got-s.want) <= relativeTolerance(f.Name)*math.Abs(s.want)
				if s.exact {
					matches = float32(got) == float32(s.want)
				}
				if !matches {
					t.Errorf("reference(%v) = %.13g, want %.13g", s.x[:f.Arity], got, s.want)
				}
			}
		})
	}
}
