// Package nat plays matches between real processes and browsers behind real
// NATs. It needs Linux, root, ip, nft and chromium.
//
// Every test builds an internet of its own from network namespaces, with no
// route to anything else:
//
//	home 1 — router 1 — internet, with the server — router 2 — home 2
package nat

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/tests/process/programs"
)

const (
	serverIP = "203.0.113.1"
	room     = "ws://" + serverIP + ":8080/RINK?create"
)

// A nat is how a home's router treats UDP.
type nat struct{ masquerade, forward string }

var (
	easy    = nat{masquerade: "masquerade"}        // one outer port for each inner one
	hard    = nat{masquerade: "masquerade random"} // a new outer port for each destination
	blocked = nat{masquerade: "masquerade", forward: "meta l4proto udp drop"}
)

type namespace struct {
	t    *testing.T
	name string
}

var namespaces atomic.Int32

func newNamespace(t *testing.T) namespace {
	n := namespace{t, fmt.Sprintf("instep-%d-%d", os.Getpid(), namespaces.Add(1))}
	run(t, "", "ip", "netns", "add", n.name)
	t.Cleanup(func() { run(t, "", "ip", "netns", "delete", n.name) })
	n.ip("link set lo up")
	n.run("", "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
	return n
}

func run(t *testing.T, input string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v\n%s\n%s", command, input, output)
	return string(output)
}

func (n namespace) inside(command []string) []string {
	return append([]string{"ip", "netns", "exec", n.name}, command...)
}

func (n namespace) run(input string, command ...string) string {
	return run(n.t, input, n.inside(command)...)
}

func (n namespace) start(command ...string) *programs.Process {
	return programs.Start(n.t, n.inside(command)...)
}

// ip runs commands of ip, with semicolons between.
func (n namespace) ip(format string, args ...any) {
	n.run(strings.ReplaceAll(fmt.Sprintf(format, args...), "; ", "\n")+"\n", "ip", "-batch", "-")
}

func (n namespace) nft(format string, args ...any) {
	n.run(fmt.Sprintf(format, args...), "nft", "-f", "-")
}

// uplink joins n to the namespace above it, as host 2 of a subnet such as "10.1.1".
func (n namespace) uplink(above namespace, subnet string) {
	above.ip("link add %[1]s type veth peer name wan netns %[2]s; addr add %[1]s.1/24 dev %[1]s; link set %[1]s up", subnet, n.name)
	n.ip("link set wan up")
	n.readdress(subnet, 2)
}

func (n namespace) readdress(subnet string, host int) {
	n.ip("addr flush dev wan; addr add %[1]s.%[2]d/24 dev wan; route replace default via %[1]s.1", subnet, host)
}

type internet struct {
	namespace
	homes int
}

// newInternet starts instep-signal, with its built-in STUN and TURN.
func newInternet(t *testing.T, signal string) *internet {
	n := &internet{namespace: newNamespace(t)}
	n.ip("addr add %s/32 dev lo", serverIP)
	n.nft(`table ip direct {
		chain forward { type filter hook forward priority 0; meta l4proto udp counter; }
	}`)
	// The routers' addresses are private, which TURN refuses unless told.
	n.start(signal, "-listen", serverIP+":8080", "-relay-allow", "10.0.0.0/8").Await("listening")
	return n
}

// directPackets counts the UDP that has passed from home to home, not through the server.
func (n *internet) directPackets() int { return n.counted() }

// counted reads the namespace's one packet counter.
func (n namespace) counted() int {
	count, err := strconv.Atoi(regexp.MustCompile(`packets (\d+)`).FindStringSubmatch(n.run("", "nft", "list", "ruleset"))[1])
	require.NoError(n.t, err)
	return count
}

// awaitDirect waits for more such packets than ICE's checks account for.
func (n *internet) awaitDirect() {
	enough, deadline := n.directPackets()+100, time.Now().Add(programs.Patience)
	for n.directPackets() < enough {
		require.True(n.t, time.Now().Before(deadline), "no direct traffic")
		time.Sleep(100 * time.Millisecond)
	}
}

type home struct {
	namespace
	router       namespace
	inner, outer string // subnets
}

func (n *internet) home(kind nat) home {
	n.homes++
	h := home{newNamespace(n.t), newNamespace(n.t), fmt.Sprint("192.168.", n.homes), fmt.Sprint("10.0.", n.homes)}
	h.router.uplink(n.namespace, h.outer)
	h.uplink(h.router, h.inner)
	h.setNAT(kind)
	return h
}

func (h home) setNAT(kind nat) {
	// A router that tracked unasked packets would give their ports away, and spoil hole punching.
	h.router.nft(`flush ruleset
	table ip router {
		chain out { type nat hook postrouting priority srcnat; oifname "wan" %s; }
		chain in { type filter hook input priority 0; iifname "wan" ct state new drop; }
		chain through { type filter hook forward priority 0; %s
		}
	}`, kind.masquerade, kind.forward)
}

// move gives the home new addresses, inside and out. Its old sockets fall silent.
func (h home) move() {
	h.router.readdress(h.outer, 3)
	h.readdress(h.inner, 3)
}
