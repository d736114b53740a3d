package metrics

import (
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestASharedGPUHasOnlyThePodLabelsInCommon(t *testing.T) {
	for owners, want := range map[string]string{
		"ml/a/x ml/a/x //":      "ml/a/x",
		"ml/a/x ml/a/y":         "ml/a/",
		"ml/a/x ml/b/x ml/a/x":  "ml//",
		"ml/a/x web/a/x ml/a/x": "//",
	} {
		var gpu gpuState
		for owner := range strings.FieldsSeq(owners) {
			parts := strings.Split(owner, "/")
			gpu.sample.Processes.Value = append(gpu.sample.Processes.Value, api.Process{Owner: api.Owner{Namespace: parts[0], Pod: parts[1], Container: parts[2]}})
		}
		l := podLabels(gpu)
		simtest.Equal(t, owners, l[1]+"/"+l[3]+"/"+l[5], want)
	}
}
