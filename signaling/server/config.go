//go:build !js

package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/netip"
	"path"
	"strings"

	"github.com/pion/stun/v4"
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
	// RelayPorts are the first and last UDP port for TURN allocations. The
	// default is 49152 to 65535.
	RelayPorts [2]uint16
	// RelayAllow lists private or otherwise special networks that TURN may
	// relay to all the same, for a server on a LAN.
	RelayAllow []netip.Prefix
	// ExternalICE are the stun:, turn: and turns: URLs of another server, such
	// as coturn, to offer in place of the built-in TURN. ExternalSecret is its
	// static-auth-secret, from which each member's credentials are made.
	ExternalICE    []string
	ExternalSecret string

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
}

// Applicant is a client that wants to come in.
type Applicant struct {
	Address netip.Addr // the client's own, behind any trusted proxies
	Game    string     // in lower case
	// Code is empty for a new room, a quick match and the list.
	Code       string
	Name       string
	Spectator  bool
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
	// WebSocket and again through TURN. Each packet counts 200 bytes more.
	RelayRate int
}

// DefaultLimits leave room for a large LAN party behind one address.
func DefaultLimits() Limits {
	return Limits{
		Connections: 50_000, ConnectionsPerAddress: 1024,
		Rooms: 25_000, RoomsPerAddress: 512,
		Allocations: 16_000, AllocationsPerAddress: 4096,
		RelayRate: 1 << 20,
	}
}

const minSecret = 16

// complete fills in the defaults and checks the rest.
func (c *Config) complete() error {
	l, d := &c.Limits, DefaultLimits()
	for limit, fallback := range map[*int]int{
		&l.Connections: d.Connections, &l.ConnectionsPerAddress: d.ConnectionsPerAddress,
		&l.Rooms: d.Rooms, &l.RoomsPerAddress: d.RoomsPerAddress,
		&l.Allocations: d.Allocations, &l.AllocationsPerAddress: d.AllocationsPerAddress,
		&l.RelayRate: d.RelayRate,
	} {
		if *limit = cmp.Or(*limit, fallback); *limit < 0 {
			return fmt.Errorf("a limit is %d; limits must be positive", *limit)
		}
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.RelayPorts = cmp.Or(c.RelayPorts, [2]uint16{49152, 65535})
	if c.Cluster == nil {
		c.Cluster = newAlone()
	}
	if first, last := c.RelayPorts[0], c.RelayPorts[1]; first == 0 || first > last {
		return fmt.Errorf("the relay ports %d-%d are not a range; give the first port and then the last", first, last)
	}
	if c.Secret != "" && len(c.Secret) < minSecret {
		return fmt.Errorf("the secret is too short to be safe; use at least %d random characters", minSecret)
	}
	if ip := c.PublicIP.Unmap(); ip.IsUnspecified() || ip.IsMulticast() {
		return fmt.Errorf("nobody can reach the public IP %v; give this machine's address on the internet, or none", ip)
	}
	return cmp.Or(c.checkOrigins(), c.checkExternalICE())
}

func (c *Config) checkOrigins() error {
	for _, pattern := range c.Origins {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("the origin %q is not a pattern such as *.example.com: %w", pattern, err)
		}
		if strings.Contains(strings.Replace(strings.TrimSuffix(pattern, "/"), "://", "", 1), "/") {
			return fmt.Errorf("the origin %q would match no page, since browsers name only the site; leave the path out", pattern)
		}
	}
	return nil
}

// checkExternalICE is strict because one bad URL stops a client from making any link.
func (c *Config) checkExternalICE() error {
	relays := false
	for i, url := range c.ExternalICE {
		uri, err := stun.ParseURI(url)
		if err != nil || uri.Scheme == stun.SchemeTypeSTUNS || uri.Port < 1 || uri.Port > math.MaxUint16 ||
			strings.ContainsAny(url, "@/") || !strings.HasPrefix(url, uri.Scheme.String()) {
			// The text is not quoted back, since it may hold a password.
			return fmt.Errorf("external URL %d is not an ICE server's; write it like turn:example.com:3478", i+1)
		}
		relays = relays || uri.Scheme != stun.SchemeTypeSTUN
	}
	switch {
	case relays && c.ExternalSecret == "":
		return errors.New("an external TURN server needs its secret, which coturn calls static-auth-secret")
	case !relays && c.ExternalSecret != "":
		return errors.New("there is a secret for an external TURN server, but no turn: URL; give both")
	}
	return nil
}
