//go:build integration

// Package kubernetes gives the files in deploy/kubernetes to a real kube-apiserver, and runs
// their commands over the simulated driver. There is no kubelet.
package kubernetes

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

func pathOf(t *testing.T, name string) string {
	t.Helper()
	root, err := simtest.Root()
	simtest.Check(t, err)
	return filepath.Join(root, "deploy/kubernetes", name)
}

func textOf(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(pathOf(t, name))
	simtest.Check(t, err)
	return string(text)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	simtest.Check(t, json.Unmarshal([]byte(text), &value))
	return value
}

// A cluster is an API server. It has the namespace "restricted", which enforces that Pod Security level.
type cluster struct {
	*simtest.Node
	flags []string
}

func start(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{Node: simtest.NewNode(t)}
	store, peer := "http://"+simtest.FreeAddress(t).String(), "http://"+simtest.FreeAddress(t).String()
	c.Start(simtest.Program(t, "etcd"), "--data-dir=etcd", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	simtest.Check(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	simtest.Check(t, err)
	c.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
	token, address := rand.Text(), simtest.FreeAddress(t)
	c.Write("tokens.csv", token+",admin,admin,system:masters\n")
	c.Start(simtest.Program(t, "kube-apiserver"), "--etcd-servers="+store, "--cert-dir=certs", "--token-auth-file=tokens.csv",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", address.Port), "--endpoint-reconciler-type=none",
		"--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem", "--service-account-issuer=https://localhost",
		"--service-cluster-ip-range=10.0.0.0/24", "--authorization-mode=RBAC", "--allow-privileged",
		"--disable-admission-plugins=ServiceAccount") // no controller makes a namespace's account

	c.Write("kubeconfig", "")
	c.flags = []string{
		"--kubeconfig=kubeconfig", "--cache-dir=cache", "--server=https://" + address.String(), "--token=" + token,
		"--certificate-authority=certs/apiserver.crt", "--warnings-as-errors",
	}
	simtest.Eventually(t, "the API server is ready", func() bool {
		_, err := c.kubectl(t, "", "get", "--raw=/readyz")
		return err == nil
	})
	c.must(t, `{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}, "handler": "nvidia"}`, "create", "-f-")
	c.must(t, "", "create", "namespace", "restricted")
	c.must(t, "", "label", "namespace", "restricted", "pod-security.kubernetes.io/enforce=restricted")
	return c
}

func (c *cluster) kubectl(t *testing.T, input string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), simtest.Program(t, "kubectl"), append(args, c.flags...)...)
	cmd.Env, cmd.Dir, cmd.Stdin = c.Env, c.Dir, strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (c *cluster) must(t *testing.T, input string, args ...string) string {
	t.Helper()
	out, err := c.kubectl(t, input, args...)
	if err != nil {
		t.Fatalf("kubectl %q: %v\n%s", args, err, out)
	}
	return out
}

// specOf returns a workload's pod, as the server has stored it.
func (c *cluster) specOf(t *testing.T, namespace, workload string) string {
	t.Helper()
	return c.must(t, "", "get", workload, "-n", namespace, "-o", "jsonpath={.spec.template.spec}")
}

// admit makes a pod as a controller would. Pod Security refuses only pods, and not their workloads.
func (c *cluster) admit(t *testing.T, namespace, spec string) (string, error) {
	t.Helper()
	return c.kubectl(t, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": `+spec+"}", "create", "-n", namespace, "-f-")
}
