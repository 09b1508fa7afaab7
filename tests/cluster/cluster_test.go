// Package cluster_test runs instep-signal instances on a three-node NATS
// cluster, each as a process of its own on loopback, and kills some of them.
// Run it with -count=1, since Go's cache does not see into those programs, and
// with GOFLAGS=-race to check the instances for races too.
package cluster_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience is for what takes milliseconds on an idle machine.
const patience = time.Minute

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "instep-cluster"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binaries)
	for _, args := range [][]string{
		{"build", "-race=false", "-o", binaries, "github.com/nats-io/nats-server/v2"},
		{"build", "-C", "../..", "-o", binaries, "./signaling/cmd/instep-signal"},
	} {
		if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
			log.Panicf("%v\n%s", err, out)
		}
	}
	m.Run()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

// process is a server that the test has started. Its log is shown if the test fails.
type process struct {
	*exec.Cmd
	address, metrics string

	mu  sync.Mutex
	log strings.Builder
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(text)
}

func (p *process) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// await returns the first group of pattern, once the log has it.
func (p *process) await(t *testing.T, pattern string) string {
	t.Helper()
	re := regexp.MustCompile(pattern)
	eventually(t, "the log has "+pattern, func() bool { return re.MatchString(p.logged()) })
	return re.FindStringSubmatch(p.logged())[1]
}

func start(t *testing.T, name string, args ...string) *process {
	p := &process{Cmd: exec.Command(filepath.Join(binaries, name), args...)}
	p.Stderr = p
	require.NoError(t, p.Start())
	t.Cleanup(func() {
		_ = p.Process.Kill() // the test may have ended it already
		_ = p.Wait()
		assert.NotRegexp(t, "DATA RACE|panic", p.logged())
		if t.Failed() {
			t.Logf("%s at %s:\n%s", name, p.address, p.logged())
		}
	})
	return p
}

func (p *process) signal(t *testing.T, signal syscall.Signal) {
	require.NoError(t, p.Process.Signal(signal))
}

// startNATS starts a cluster, and waits until each node reaches each other.
func startNATS(t *testing.T) (nodes []*process) {
	var seed string
	for range 3 {
		args := []string{"-a", "127.0.0.1", "-p", "-1", "--cluster_name", "test", "--cluster", "nats://127.0.0.1:-1"}
		if seed != "" {
			args = append(args, "--routes", "nats://"+seed)
		}
		node := start(t, "nats-server", args...)
		node.address = node.await(t, `client connections on (\S+)\n`)
		seed = node.await(t, `route connections on (\S+)\n`)
		nodes = append(nodes, node)
	}
	for i, node := range nodes {
		conn, err := nats.Connect(node.address)
		require.NoError(t, err)
		defer conn.Close()
		_, err = conn.Subscribe(fmt.Sprint("ready.", i), func(m *nats.Msg) { _ = m.Respond(nil) })
		require.NoError(t, err)
		for other := range i {
			eventually(t, "NATS has its routes", func() bool {
				_, err := conn.Request(fmt.Sprint("ready.", other), nil, time.Second)
				return err == nil
			})
		}
	}
	return nodes
}

// cluster has three instances, each connected at first to the NATS node of its number.
type cluster struct {
	*testing.T
	nodes, instances []*process
}

func startCluster(t *testing.T) *cluster {
	t.Parallel()
	c := &cluster{T: t, nodes: startNATS(t)}
	for _, node := range c.nodes {
		c.instances = append(c.instances, c.startInstance(node))
	}
	for _, instance := range c.instances {
		instance.await(t, `(?s)(met an instance.*){2}`)
	}
	return c
}

func (c *cluster) startInstance(node *process) *process {
	instance := start(c.T, "instep-signal", "-listen", "127.0.0.1:0", "-nats", "nats://"+node.address, "-log-level", "debug", "-metrics", "127.0.0.1:0")
	instance.address = instance.await(c.T, `url=ws://(\S+)/`)
	instance.metrics = instance.await(c.T, `metrics=(\S+) `)
	return instance
}

var probe = http.Client{Timeout: 500 * time.Millisecond, Transport: &http.Transport{DisableKeepAlives: true}}

func (p *process) get(path string) (body string, ok bool) { return get(p.address + path) }

func get(address string) (body string, ok bool) {
	response, err := probe.Get("http://" + address)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err == nil && response.StatusCode == http.StatusOK
}

func (p *process) metric(t *testing.T, name string) int {
	var body string
	eventually(t, "it serves its metrics", func() (ok bool) { body, ok = get(p.metrics + "/metrics"); return ok })
	n, err := strconv.Atoi(regexp.MustCompile(`\ninstep_` + name + ` (\d+)`).FindStringSubmatch(body)[1])
	assert.NoError(t, err)
	return n
}

// serverURL is never dialed as such: via chooses the instance.
const serverURL = "ws://127.0.0.1/"

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// via stands for a load balancer, which takes the first of these instances that is healthy.
func (c *cluster) via(numbers ...int) dialer {
	var choices []*process
	for _, n := range numbers {
		choices = append(choices, c.instances[n])
	}
	return func(ctx context.Context, network, _ string) (net.Conn, error) {
		for _, instance := range choices {
			if _, healthy := instance.get("/healthz"); healthy || len(choices) == 1 {
				return new(net.Dialer).DialContext(ctx, network, instance.address)
			}
		}
		return nil, syscall.ECONNREFUSED
	}
}
