//go:build !js

// Package lan plays a match on a local network with no server to set up. One
// player's game calls [Create], which holds the room in its own process. The
// others pass that player's address to netcode.Join.
//
// It is a package of its own so that other games carry no server code.
package lan

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/netcode/internal/cleanup"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server"
)

// roomPath holds the code of the one room.
const roomPath = "/LAN"

// Create makes a room at a TCP address of this machine, such as ":7777", and
// plays in it as netcode.Join does. The others join with what they are told,
// such as "192.168.1.5:7777", which is also in the Status's Room.URL.
//
// Anybody who can reach the address may enter, unless opts has a Password. The
// room ends with this match. Players on direct links then play on without it.
func Create[S, I any, G lockstep.Game[S, I]](ctx context.Context, address string, state G, opts netcode.Options) (*netcode.Match[S, I], error) {
	address = strings.TrimSpace(protocol.PlainText(address))
	if _, err := strconv.Atoi(address); err == nil {
		address = ":" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("lan: %w; give a free port, such as :7777", err)
	}
	stop, err := serve(listener)
	if err != nil {
		listener.Close()
		return nil, fmt.Errorf("lan: %w", err)
	}
	// This player reaches its own room even if the network goes, or gives it another address.
	opts.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
	}
	url := "ws://" + Address(listener).String() + roomPath + "?create"
	match, err := netcode.Join[S, I](cleanup.With(ctx, stop), url, state, opts)
	if err != nil {
		stop()
	}
	return match, err
}

// serve serves one room, to which a URL with no code leads.
func serve(listener net.Listener) (stop func(), err error) {
	rooms, err := server.New(server.Config{InGame: true, Limits: server.Limits{Rooms: 1}})
	if err != nil {
		return nil, err
	}
	web := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/" {
				r.URL.Path = roomPath
			}
			rooms.ServeHTTP(w, r)
		}),
	}
	go func() { _ = web.Serve(listener) }() // it ends with stop
	return func() {
		rooms.Close()
		web.Close()
		listener.Close() // in case Serve has not begun
	}, nil
}

// Address returns where a neighbour can reach a TCP listener. For one on all
// interfaces, that is this machine's first IPv4 address on a network that is
// up, a private one before any other, or loopback if there is none.
func Address(listener net.Listener) netip.AddrPort {
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	if ip := bound.Addr().Unmap(); !ip.IsUnspecified() {
		return netip.AddrPortFrom(ip, bound.Port())
	}
	var private, other netip.Addr
	cards, _ := net.Interfaces() // failing that, loopback is all that is known
	for _, card := range cards {
		// A point-to-point card is a VPN's, which the neighbours are not on.
		if card.Flags&(net.FlagRunning|net.FlagPointToPoint) != net.FlagRunning {
			continue
		}
		addresses, _ := card.Addrs()
		for _, address := range addresses {
			prefix, _ := netip.ParsePrefix(address.String())
			ip := prefix.Addr()
			if ip.Is4() && ip.IsPrivate() {
				private = cmp.Or(private, ip)
			} else if ip.Is4() && !ip.IsLoopback() {
				other = cmp.Or(other, ip)
			}
		}
	}
	return netip.AddrPortFrom(cmp.Or(private, other, netip.AddrFrom4([4]byte{127, 0, 0, 1})), bound.Port())
}
