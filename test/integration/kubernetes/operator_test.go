//go:build integration

package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// nodesOfDaemon has the API server match the DaemonSet's selectors against the nodes, since there is no scheduler.
func nodesOfDaemon(t *testing.T, c *cluster) string {
	t.Helper()
	type expression struct {
		Key, Operator string
		Values        []string
	}
	spec := decode[struct {
		NodeSelector map[string]string
		Affinity     struct {
			NodeAffinity struct {
				Required struct {
					NodeSelectorTerms []struct{ MatchExpressions []expression }
				} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
			}
		}
	}](t, c.specOf(t, "gpud", "daemonset/gpud"))
	terms := spec.Affinity.NodeAffinity.Required.NodeSelectorTerms
	if len(terms) != 1 {
		t.Fatalf("%d terms do not make one label selector", len(terms))
	}
	var selector []string
	for key, value := range spec.NodeSelector {
		selector = append(selector, key+"="+value)
	}
	for _, e := range terms[0].MatchExpressions {
		selector = append(selector, fmt.Sprintf("%s %s (%s)", e.Key, strings.ToLower(e.Operator), strings.Join(e.Values, ",")))
	}
	return c.must(t, "", "get", "nodes", "-l", strings.Join(selector, ","), "-o", "jsonpath={.items[*].metadata.name}")
}

func testOperatorLabels(t *testing.T, c *cluster) {
	const plugin, client = `,"nvidia.com/gpu.deploy.device-plugin":`, `,"nvidia.com/gpu.deploy.client":`
	var nodes strings.Builder
	for name, labels := range map[string]string{
		"no-operator":   "",
		"old":           plugin + `"true"`,
		"old-upgrading": plugin + `"paused-for-driver-upgrade"`,
		"old-mig":       plugin + `"paused-for-mig-change"`,
		"new":           plugin + `"false"` + client + `"true"`,
		"new-upgrading": plugin + `"false"` + client + `"paused-for-driver-upgrade"`,
		"new-kept-off":  plugin + `"true"` + client + `"false"`,
	} {
		fmt.Fprintf(&nodes, `{"apiVersion":"v1","kind":"Node","metadata":{"name":%q,"labels":{"nvidia.com/gpu.present":"true"%s}}}`, name, labels)
	}
	c.must(t, nodes.String(), "create", "-f-")
	simtest.Equal(t, "its nodes", nodesOfDaemon(t, c), "new no-operator old")
	c.must(t, "", "patch", "daemonset", "gpud", "-n", "gpud", "--patch-file", pathOf(t, "operator-patch.yaml"))
	simtest.Equal(t, "its nodes with the patch", nodesOfDaemon(t, c), "new")
}

func testNRI(t *testing.T, c *cluster) {
	c.must(t, "", "delete", "runtimeclass", "nvidia")
	simtest.Eventually(t, "the pod is refused", func() bool {
		out, _ := c.admit(t, "gpud", c.specOf(t, "gpud", "daemonset/gpud"))
		return strings.Contains(out, `RuntimeClass "nvidia" not found`)
	})
	c.must(t, "", "delete", "pods", "--all", "--force", "-n", "gpud")
	c.must(t, "", "patch", "daemonset", "gpud", "-n", "gpud", "--patch-file", pathOf(t, "nri-patch.yaml"))
	if out, err := c.admit(t, "gpud", c.specOf(t, "gpud", "daemonset/gpud")); err != nil {
		t.Errorf("with the patch: %s", out)
	}
	name := c.must(t, "", "get", "daemonset/gpud", "-n", "gpud", "-o", "jsonpath={.spec.template.spec.containers[0].name}")
	annotations := c.must(t, "", "get", "daemonset/gpud", "-n", "gpud", "-o", "jsonpath={.spec.template.metadata.annotations}")
	simtest.Holds(t, annotations, `"nvidia.cdi.k8s.io/container.`+name+`":"management.nvidia.com/gpu=all"`, "prometheus.io/scrape")
}
