// Package nat plays matches between real processes and browsers behind real
// NATs. It needs Linux, root, ip, nft, tc, coturn, chromium and firefox-esr.
//
// Every test builds an internet of its own from network namespaces, with no
// route to anything else:
//
//	home 1 — router 1 — internet, with the server — router 2 — home 2
//
// Its addresses look public, so that the server runs with its default filter.
package nat

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netns"

	"github.com/instep-netcode/instep/tests/process/programs"
)

const (
	serverIP   = "11.0.0.1"
	secondIP   = "11.0.0.2"
	serverIPv6 = "2a00::1"
	room       = "ws://" + serverIP + ":8080/RINK?create"
	roomIPv6   = "ws://[" + serverIPv6 + "]:8080/RINK?create"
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

var serial atomic.Int32

func newNamespace(t *testing.T) namespace {
	n := namespace{t, fmt.Sprintf("instep-%d-%d", os.Getpid(), serial.Add(1))}
	run(t, "", "ip", "netns", "add", n.name)
	t.Cleanup(func() { run(t, "", "ip", "netns", "delete", n.name) })
	n.ip("link set lo up")
	n.run("", "sh", "-c", "cd /proc/sys/net; echo 1 > ipv4/ip_forward; echo 1 > ipv6/conf/all/forwarding; echo 0 > ipv6/conf/default/accept_dad")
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

// within calls open inside the namespace. The sockets that it opens stay there.
func (n namespace) within(open func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with this goroutine
		handle, err := netns.GetFromName(n.name)
		if err == nil {
			defer handle.Close()
			err = netns.Set(handle)
		}
		if err == nil {
			err = open()
		}
		done <- err
	}()
	return <-done
}

// dial takes only a numeric address, since a name would be looked up on another thread.
func (n namespace) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.within(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

func (n namespace) socket(network, address string) (conn net.PacketConn) {
	require.NoError(n.t, n.within(func() (err error) {
		conn, err = net.ListenPacket(network, address)
		return err
	}))
	n.t.Cleanup(func() { conn.Close() })
	return conn
}

// count starts to count the packets that match a rule at one of nft's hooks, and returns how to read the count.
func (n namespace) count(hook, rule string, args ...any) func() int {
	table := fmt.Sprint("inet counter", serial.Add(1))
	n.nft("table %s { chain c { type filter hook %s priority -10; %s counter; }; }", table, hook, fmt.Sprintf(rule, args...))
	return func() int {
		return number(n.t, regexp.MustCompile(`packets (\d+)`).FindStringSubmatch(n.run("", "nft", "list table "+table))[1])
	}
}

func number(t *testing.T, text string) int {
	n, err := strconv.Atoi(text)
	require.NoError(t, err)
	return n
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(programs.Patience); !holds(); time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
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
	// directPackets counts the UDP that has passed from home to home, not through the server.
	directPackets func() int

	command []string
	server  *programs.Process
}

// newInternet starts instep-signal on every address, with its built-in STUN and
// TURN. The routing table would have it answer each home from a different one.
func newInternet(t *testing.T, signal string, flags ...string) *internet {
	n := &internet{namespace: newNamespace(t), command: append([]string{signal}, flags...)}
	n.ip("addr add %s/32 dev lo; addr add %s/32 dev lo; addr add %s/128 dev lo", serverIP, secondIP, serverIPv6)
	// A real server has a route to every address, and coturn ends an allocation that meets none.
	n.ip("link add void type veth peer name nowhere; link set void arp off up; link set nowhere up; route add default dev void")
	n.directPackets = n.count("forward", `oifname != "void" meta l4proto udp`)
	n.startServer()
	return n
}

func (n *internet) startServer() {
	n.server = n.start(n.command...)
	n.server.Await("listening")
}

// awaitDirect waits for more direct packets than ICE's checks account for.
func (n *internet) awaitDirect() {
	enough := n.directPackets() + 100
	eventually(n.t, "direct traffic", func() bool { return n.directPackets() >= enough })
}

type home struct {
	namespace
	router       namespace
	inner, outer string // subnets
}

func (n *internet) home(kind nat) home {
	n.homes++
	h := home{newNamespace(n.t), newNamespace(n.t), fmt.Sprint("192.168.", n.homes), fmt.Sprint("12.0.", n.homes)}
	h.router.uplink(n.namespace, h.outer)
	h.uplink(h.router, h.inner)
	h.setNAT(kind)
	return h
}

// homeIPv6 has no IPv4 at all, and a router that lets in only replies.
func (n *internet) homeIPv6() home {
	n.homes++
	h := home{newNamespace(n.t), newNamespace(n.t), fmt.Sprintf("2a02:%d::", n.homes), fmt.Sprintf("2a01:%d::", n.homes)}
	join := func(below, above namespace, subnet string) {
		above.ip("link add six%[1]d type veth peer name wan netns %[2]s; addr add %[3]s1/64 dev six%[1]d; link set six%[1]d up", n.homes, below.name, subnet)
		below.ip("link set wan up; addr add %[1]s2/64 dev wan; route add default via %[1]s1", subnet)
	}
	join(h.router, n.namespace, h.outer)
	join(h.namespace, h.router, h.inner)
	n.ip("route add %s/64 via %s2", h.inner, h.outer)
	h.router.nft(`table ip6 router { chain through { type filter hook forward priority 0; iifname "wan" ct state new drop; }; }`)
	return h
}

func (h home) setNAT(kind nat) {
	// A router that tracked unasked packets would give their ports away, and spoil hole punching.
	h.router.nft(`table ip router
	delete table ip router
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
