package daemon

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
)

// FuzzSelectionQuery: a query is refused briefly, as wrong usage, or else means what it does when written out again.
func FuzzSelectionQuery(f *testing.F) {
	for _, seed := range []string{
		"", "count=2&min_free_bytes=1024&min_sm_arch=90&require=bf16&require=ecc", "minor_numbers=&cuda_visible_devices=&gpud_lease=a",
		"minor_numbers=0,,7", "count=-1", "count=65536", "require=%1b[2J", "a=%zz", "count=1;2",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		r, err := readSelectionQuery(raw)
		if err != nil {
			if errcode.Of(err) != api.ReasonUsage || len(err.Error()) > 1500 || strings.Contains(err.Error(), "\x1b") {
				t.Fatalf("the message is %q", err)
			}
			return
		}
		query := url.Values{"count": {fmt.Sprint(r.Count)}, "min_free_bytes": {fmt.Sprint(r.MinFreeBytes)}, "min_sm_arch": {fmt.Sprint(r.MinSMArch)}}
		for _, feature := range r.Features {
			query.Add("require", string(feature))
		}
		for name, value := range r.Caller.Env {
			query.Set(strings.ToLower(name), value)
		}
		// A job with no device must not be taken for one that may have any.
		if given, _ := url.ParseQuery(raw); given.Has("minor_numbers") != (r.Caller.Minors != nil) {
			t.Fatalf("%q gave the devices %#v", raw, r.Caller.Minors)
		} else if r.Caller.Minors != nil {
			query.Set("minor_numbers", strings.ReplaceAll(strings.Trim(fmt.Sprint(r.Caller.Minors), "[]"), " ", ","))
		}
		if again, err := readSelectionQuery(query.Encode()); err != nil || r.Count < 0 || r.MinSMArch < 0 || !reflect.DeepEqual(again, r) {
			t.Errorf("%q gave %+v, and %q gave %+v (%v)", raw, r, query.Encode(), again, err)
		}
	})
}
