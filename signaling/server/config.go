//go:build !js

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/pion/stun/v4"

	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server/internal/relay"
)

// Config sets up a [Server]. The zero value serves rooms from memory, with no
// STUN or TURN.
type Config struct {
	// UDP is the address on which to answer STUN and TURN, such as ":3478" or
	// "127.0.0.1:0". Members are told of it by themselves.
	UDP string
	// PublicIP is where the internet reaches the UDP ports of this instance.
	// Without it, members use the host name that they dialed, and relayed
	// addresses are on this machine's own IP.
	PublicIP netip.Addr
	// PublicIPv6 goes with an IPv4 PublicIP, for players who have only IPv6. The
	// default is this machine's own public IPv6 address, if it has one.
	PublicIPv6 netip.Addr
	// RelayPorts are the first and last UDP port for TURN allocations. The
	// default is 49152 to 65535.
	RelayPorts [2]uint16
	// RelayAllow lists private or otherwise special networks in which TURN may
	// send to a member's own address all the same, for a server on a LAN.
	RelayAllow []netip.Prefix
	// ExternalICE are the stun:, turn: and turns: URLs of another server, such
	// as coturn, to offer in place of the built-in TURN. ExternalSecret is its
	// static-auth-secret, from which each member's credentials are made.
	ExternalICE    []string
	ExternalSecret string
	// ICE, if set, supplies each member's servers in place of the built-in TURN,
	// for a service that issues credentials through its own API. It is called once
	// a client has passed Admit, and again every 10 minutes, so credentials must
	// last longer than that. A join waits 2 seconds for it at most. After an error
	// the member keeps the servers that it had, and the call is made again.
	ICE func(context.Context, Applicant) ([]ICEServer, error)

	// Origins are the web pages that may connect, as patterns such as
	// "*.example.com", "https://example.com:8443" or "*". Pages on the server's
	// own host name or on the player's own machine always may, and so may
	// programs that are not browsers.
	Origins []string
	// TrustedProxies are the reverse proxies whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// Identify, if set, is asked about each new client before Admit. It returns
	// the client's verified identity, such as an account's id, of up to 128 bytes,
	// or "" for an anonymous client. All members see it, and bans use it. An
	// error refuses the client, as Admit's does.
	Identify func(*http.Request, Applicant) (string, error)
	// Admit, if set, is asked about each client, on the request's goroutine. An
	// error refuses the client, and its text is shown to the player.
	Admit func(*http.Request, Applicant) error
	// Secret, of at least 16 characters, signs resume tokens. With one, rooms
	// are rebuilt after a restart. The default is random, and a cluster's
	// instances agree on it.
	Secret string
	Limits Limits

	// Page, if set, gets every request but WebSockets and /healthz. It lets a
	// game's page share the port, and answer invitation links such as /K7QXM4T.
	Page http.Handler
	// InGame says that the server runs inside a player's process. Close then ends
	// its rooms for good, and members do not take its silence for a fault of
	// their own network.
	InGame bool
	// Cluster, if set, shares the rooms with other instances. The server starts
	// and closes it.
	Cluster Cluster
	// Logger defaults to logging nothing. No secret or room code is ever logged.
	Logger *slog.Logger

	origins []origin // parsed from Origins
}

// ICEServer is a STUN or TURN server, as WebRTC's configuration takes it.
type ICEServer = protocol.ICEServer

// Applicant is a client that wants to come in.
type Applicant struct {
	Address netip.Addr // the client's own, behind any trusted proxies
	Game    string     // in lower case
	// Code is empty for a new room, a quick match and the list.
	Code       string
	Name       string
	Spectator  bool
	Dedicated  bool   // it would be a room's dedicated host
	Credential string // the client's Options.Credential
	// Identity is what Config.Identify returned when the client first entered.
	Identity string
	// Resuming means that it was admitted before, and has a token to prove it.
	Resuming bool
	// Listing means that it asks only for the public list.
	Listing bool
}

// Limits bound what one instance, and one address or member on it, may use. A
// zero field takes its value from [DefaultLimits]. An IPv6 /64 is one address.
type Limits struct {
	Connections           int
	ConnectionsPerAddress int
	Rooms                 int
	RoomsPerAddress       int
	// Allocations are TURN's: each relayed link needs one at each end.
	Allocations           int
	AllocationsPerAddress int
	// RelayRate is the bytes a second that one member may relay, through its
	// WebSocket and again through TURN. Each packet counts 200 bytes more. A
	// member that serves a room of over 48 gets it once for each 48 places.
	RelayRate int
	// These bound the same bytes for an address and in all, on both routes
	// together. By default neither is less than RelayRate.
	RelayRatePerAddress int
	RelayRateTotal      int
}

// DefaultLimits leave room for a large LAN party behind one address, or for the largest room.
func DefaultLimits() Limits {
	return Limits{
		Connections: 50_000, ConnectionsPerAddress: 1024,
		Rooms: 25_000, RoomsPerAddress: 512,
		Allocations: 16_000, AllocationsPerAddress: 2048,
		RelayRate: 1 << 20, RelayRatePerAddress: 16 << 20, RelayRateTotal: 64 << 20,
	}
}

const minSecret = 16

// complete fills in the defaults and checks the rest.
func (c *Config) complete() error {
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Cluster == nil {
		c.Cluster = newAlone()
	}
	c.RelayPorts = cmp.Or(c.RelayPorts, [2]uint16{49152, 65535})
	if first, last := c.RelayPorts[0], c.RelayPorts[1]; first == 0 || first > last {
		return fmt.Errorf("the relay ports %d-%d are not a range; give the first port and then the last", first, last)
	}
	if c.Secret != "" && len(c.Secret) < minSecret {
		return fmt.Errorf("the secret is too short to be safe; use at least %d random characters", minSecret)
	}
	c.origins = nil
	for _, typed := range c.Origins {
		pattern, err := parseOrigin(typed)
		if err != nil {
			return err
		}
		c.origins = append(c.origins, pattern)
	}
	return cmp.Or(c.Limits.complete(), c.checkAddresses(), c.checkExternalICE())
}

func (l *Limits) complete() error {
	d := DefaultLimits()
	for limit, fallback := range map[*int]int{
		&l.Connections: d.Connections, &l.ConnectionsPerAddress: d.ConnectionsPerAddress,
		&l.Rooms: d.Rooms, &l.RoomsPerAddress: d.RoomsPerAddress,
		&l.Allocations: d.Allocations, &l.AllocationsPerAddress: d.AllocationsPerAddress,
		&l.RelayRate:           d.RelayRate,
		&l.RelayRatePerAddress: max(d.RelayRatePerAddress, l.RelayRate),
		&l.RelayRateTotal:      max(d.RelayRateTotal, l.RelayRate, l.RelayRatePerAddress),
	} {
		*limit = cmp.Or(*limit, fallback)
		if *limit < 0 {
			return fmt.Errorf("a limit is %d; limits must be positive", *limit)
		}
	}
	if least := min(l.RelayRate, l.RelayRatePerAddress, l.RelayRateTotal); least < relay.MinRate {
		return fmt.Errorf("no match can be relayed at %d bytes a second; give relay rates of at least %d", least, relay.MinRate)
	}
	return nil
}

func (c *Config) publicIPs() []netip.Addr {
	both := []netip.Addr{c.PublicIP.Unmap(), c.PublicIPv6.Unmap()}
	return slices.DeleteFunc(both, func(ip netip.Addr) bool { return !ip.IsValid() })
}

func (c *Config) checkAddresses() error {
	ips := c.publicIPs()
	for _, ip := range ips {
		if !ip.IsGlobalUnicast() && !ip.IsLoopback() || ip.Zone() != "" {
			return fmt.Errorf("nobody can reach the public IP %v; give this machine's address on the internet, or none", ip)
		}
	}
	if len(ips) == 2 && ips[0].Is4() == ips[1].Is4() {
		return fmt.Errorf("the public IPs %v and %v are of one family; give one IPv4 and one IPv6 address", ips[0], ips[1])
	}
	for _, network := range slices.Concat(c.TrustedProxies, c.RelayAllow) {
		if !network.IsValid() || network.Addr().Is4In6() {
			return fmt.Errorf("the network %v would match no address; write it like 10.0.0.0/8 or fd00::/8", network)
		}
	}
	if slices.ContainsFunc(c.TrustedProxies, func(network netip.Prefix) bool { return network.Bits() == 0 }) {
		return errors.New("with every address trusted as a proxy, any client could pass for any other; name only your proxies' networks")
	}
	return nil
}

func (c *Config) checkExternalICE() error {
	relays, err := checkICEURLs(c.ExternalICE)
	switch {
	case err != nil:
		return err
	case relays && c.ExternalSecret == "":
		return errors.New("an external TURN server needs its secret, which coturn calls static-auth-secret")
	case !relays && c.ExternalSecret != "":
		return errors.New("there is a secret for an external TURN server, but no turn: URL; give both")
	}
	return nil
}

// checkICEURLs is strict because one bad URL stops a client from making any
// link. It reports whether any of them is a TURN server's.
func checkICEURLs(urls []string) (relays bool, err error) {
	for i, url := range urls {
		uri, err := stun.ParseURI(url)
		if err != nil || !browsersTake(url, uri) {
			// The text is not quoted back, since it may hold a password.
			return false, fmt.Errorf("external URL %d is not an ICE server's; write it like turn:example.com:3478", i+1)
		}
		relays = relays || uri.Scheme != stun.SchemeTypeSTUN
	}
	return relays, nil
}

// browsersTake refuses what pion's parser lets through and a browser does not.
func browsersTake(url string, uri *stun.URI) bool {
	if uri.Scheme == stun.SchemeTypeSTUNS || uri.Port < 1 || uri.Port > math.MaxUint16 {
		return false
	}
	return strings.HasPrefix(url, uri.Scheme.String()) && !strings.ContainsAny(url, "@/#\"' ")
}
