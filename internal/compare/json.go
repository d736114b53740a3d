package compare

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/gpud/gpud/api"
)

// A jsonReader takes typed values from parsed JSON, and keeps the first error. A null, or a
// key that is absent, gives the zero value. encoding/json would take several times as long.
type jsonReader struct {
	parser fastjson.Parser
	err    error
	// words holds one copy of each text that many GPUs share.
	words map[string]string
	// keys holds the result of comparedKeys.
	keys    map[string][]string
	scratch []api.GPUReport
	// keptBytes is about what the texts and objects that were read take in memory.
	keptBytes int
}

// The limits on jsonReader.words.
const (
	maxWords     = 4096
	maxWordBytes = 128
)

// objectBytes is about what is kept of a check, a copy, a port or a finding.
const objectBytes = 64

// member returns nil unless the object has the key, with a value of that type.
func (j *jsonReader) member(object *fastjson.Value, key string, want fastjson.Type) *fastjson.Value {
	return j.typed(object.Get(key), key, want)
}

func (j *jsonReader) typed(v *fastjson.Value, key string, want fastjson.Type) *fastjson.Value {
	switch {
	case v == nil || v.Type() == fastjson.TypeNull:
		return nil
	case v.Type() == want, want == fastjson.TypeTrue && v.Type() == fastjson.TypeFalse:
		return v
	}
	j.refuse(key, "a JSON "+v.Type().String())
	return nil
}

func (j *jsonReader) refuse(key, value string) {
	if j.err == nil {
		j.err = fmt.Errorf("its %.200q cannot be %.40s. %s", key, value, saveAgain)
	}
}

func (j *jsonReader) object(v *fastjson.Value, key string) *fastjson.Value {
	return j.member(v, key, fastjson.TypeObject)
}

// objects returns the elements of a list of objects.
func (j *jsonReader) objects(v *fastjson.Value, key string) []*fastjson.Value {
	list := j.member(v, key, fastjson.TypeArray).GetArray()
	for _, element := range list {
		if element.Type() != fastjson.TypeObject {
			j.refuse(key, "a list with a JSON "+element.Type().String())
			return nil
		}
	}
	j.keptBytes += len(list) * objectBytes
	return list
}

func (j *jsonReader) text(v *fastjson.Value, key string) string {
	return j.keep(j.member(v, key, fastjson.TypeString).GetStringBytes())
}

func (j *jsonReader) keep(text []byte) string {
	j.keptBytes += len(text)
	return strings.ToValidUTF8(string(text), "\ufffd")
}

// word is text for a value that repeats.
func (j *jsonReader) word(v *fastjson.Value, key string) string {
	return j.intern(j.member(v, key, fastjson.TypeString).GetStringBytes())
}

func (j *jsonReader) intern(text []byte) string {
	if word, ok := j.words[string(text)]; ok || len(text) == 0 {
		return word
	}
	word := j.keep(text)
	if j.words == nil {
		j.words = map[string]string{}
	}
	if len(j.words) < maxWords && len(word) <= maxWordBytes {
		j.words[word] = word
	}
	return word
}

func optional(text string) api.Optional[string] {
	return api.Optional[string]{Value: text, Valid: text != ""}
}

func (j *jsonReader) flag(v *fastjson.Value, key string) bool {
	return j.member(v, key, fastjson.TypeTrue).GetBool()
}

func (j *jsonReader) number(v *fastjson.Value, key string) float64 {
	return j.asNumber(v.Get(key), key)
}

func (j *jsonReader) asNumber(v *fastjson.Value, key string) float64 {
	if j.typed(v, key, fastjson.TypeNumber) == nil {
		return 0
	}
	number, err := v.Float64()
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		j.refuse(key, v.String())
		return 0
	}
	return number
}

// whole also takes 8.0, as a data frame saves it.
func (j *jsonReader) whole(v *fastjson.Value, key string) int {
	number := j.number(v, key)
	if number != math.Trunc(number) || math.Abs(number) > 1<<53 {
		j.refuse(key, strconv.FormatFloat(number, 'g', -1, 64))
		return 0
	}
	return int(number)
}

// time gives the zero time for one that it cannot read. Times only put reports in order.
func (j *jsonReader) time(v *fastjson.Value, key string) time.Time {
	t, _ := time.Parse(time.RFC3339, strings.Replace(j.text(v, key), " ", "T", 1))
	return t
}
