package simtest

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/gpud/gpud/client"
)

// Socket returns the path of the daemon's socket.
func (n *Node) Socket() string {
	return n.Path("gpud.sock")
}

// Client returns the node's client of the socket, which keeps its connection between calls.
func (n *Node) Client() *client.Client {
	return n.client
}

// NewClient returns a client with connections of its own.
func (n *Node) NewClient() *client.Client {
	c := client.New(n.Socket())
	n.T.Cleanup(c.Close)
	return c
}

// Dial connects to the socket.
func (n *Node) Dial() (net.Conn, error) {
	return net.Dial("unix", n.Socket())
}

// Get returns the body of a route, such as /metrics, and demands status 200.
func (n *Node) Get(path string) string {
	n.T.Helper()
	c := HTTPClient(n.Dial)
	defer c.CloseIdleConnections()
	status, body := Ask(c, http.MethodGet, path, "")
	if status != http.StatusOK {
		n.T.Fatalf("GET %s: status %d:\n%s", path, status, body)
	}
	return body
}

// HTTPClient returns a client whose connections all come from dial.
func HTTPClient(dial func() (net.Conn, error)) *http.Client {
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() }}
	return &http.Client{Timeout: patience(), Transport: transport}
}

// Ask makes a request with an [HTTPClient]. If there is no whole answer, it gives status 0 and the error's text.
func Ask(c *http.Client, method, path, body string) (status int, answer string) {
	request, err := http.NewRequest(method, "http://gpud"+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	response, err := c.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(data)
}
