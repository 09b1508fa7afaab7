//go:build !js

package server

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server/internal/relay"
)

const (
	credentialLifetime = 30 * time.Minute // for an external TURN server
	passRenewal        = credentialLifetime / 3

	// A member's allocations outlast its socket by one of these. After a goodbye
	// its last datagrams are still on their way, and otherwise it may resume.
	leaseAfterGoodbye = 2 * time.Second
	leaseAfterLoss    = awayLimit + 5*time.Second
)

// startRelays sets up all that relays: the shared budget, the hook, and STUN and TURN.
func (s *Server) startRelays() (err error) {
	c := s.config
	s.budget = relay.NewBudget(c.Limits.RelayRatePerAddress, c.Limits.RelayRateTotal)
	s.hook = newICEHook(s.stopped, c.ICE, c.Logger)
	if c.UDP != "" {
		s.relay, err = relay.Listen(relay.Config{
			Address: c.UDP, PublicIPs: c.publicIPs(), Ports: c.RelayPorts, Allow: c.RelayAllow,
			Allocations: c.Limits.Allocations, AllocationsPerAddress: c.Limits.AllocationsPerAddress,
			Rate: c.Limits.RelayRate, Budget: s.budget,
		})
	}
	return err
}

func (s *Server) sweepRelays(now time.Time) {
	s.budget.Sweep(now)
	if s.relay != nil {
		s.relay.Sweep(now)
	}
}

// UDPAddr returns where STUN and TURN listen, or the zero value if they do not.
func (s *Server) UDPAddr() netip.AddrPort {
	if s.relay == nil {
		return netip.AddrPort{}
	}
	return s.relay.Addr()
}

// relaySite returns where this instance's allocations are, for the other
// instances of a cluster. It is nil if they have no use for it.
func (s *Server) relaySite() *relay.Site {
	if s.relay == nil || !s.clustered() {
		return nil
	}
	return new(s.relay.Site())
}

// ownURLs returns the URLs of the built-in STUN or TURN.
func (s *Server) ownURLs(scheme, query string) (urls []string) {
	port := strconv.Itoa(int(s.relay.Addr().Port()))
	for _, ip := range s.relay.PublicIPs() {
		urls = append(urls, scheme+net.JoinHostPort(ip.String(), port)+query)
	}
	if urls == nil {
		urls = []string{scheme + protocol.SameHost + ":" + port + query}
	}
	return urls
}

// sessionICE is what one session holds of the relays.
type sessionICE struct {
	// These are set before the session joins a room.
	share  relay.Share
	hosted *hostedICE // nil without Config.ICE

	mu       sync.Mutex
	lease    *relay.Lease // nil until the first pass, and without the built-in TURN
	leaving  bool
	released bool
}

// startICE prepares the relays for a client that may come in.
func (c *session) startICE(a Applicant) {
	c.ice.share = c.server.budget.Share(c.ip)
	if !a.Listing {
		c.ice.hosted = c.server.hook.start(a)
	}
}

// leaseFor returns the session's lease, or nil if its socket has closed.
func (i *sessionICE) leaseFor(server *relay.Server, member relay.Member) *relay.Lease {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.lease == nil && !i.released {
		i.lease = server.Lease(member)
	}
	return i.lease
}

// meet takes note of the relay of a member who has signaled this one.
func (i *sessionICE) meet(site *relay.Site) {
	if site == nil {
		return
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.lease != nil {
		i.lease.Meet(*site)
	}
}

// leave says that the member will not resume.
func (i *sessionICE) leave() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.leaving = true
}

// release says that the socket has closed.
func (i *sessionICE) release() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.released = true
	switch {
	case i.lease == nil:
	case i.leaving:
		i.lease.Release(leaseAfterGoodbye)
	default:
		i.lease.Release(leaseAfterLoss)
	}
}

// pass returns a fresh token and the ICE servers for the session's member.
func (c *session) pass(t ticket) protocol.Pass {
	s := c.server
	pass := protocol.Pass{Token: s.issueToken(t)}
	// A user name crosses the network in the clear, so it omits the room's code.
	name := fmt.Sprintf("%x-%x-%.8s", t.Born, t.Member, sign(s.secrets()[0], roomName(t.Game, t.Code)))
	if s.relay != nil {
		pass.ICE = append(pass.ICE, protocol.ICEServer{URLs: s.ownURLs("stun:", "")})
	}
	if s.relay != nil && s.config.ExternalSecret == "" && s.config.ICE == nil {
		room := fmt.Sprint(t.Born, roomName(t.Game, t.Code))
		lease := c.ice.leaseFor(s.relay, relay.Member{
			Room: room, Name: name, Address: c.ip, Weight: t.weight(), Guest: t.dedicated() && !t.hostedBy(t.Member),
		})
		if lease != nil {
			server := protocol.ICEServer{URLs: s.ownURLs("turn:", "?transport=udp")}
			server.Username, server.Credential = lease.Credentials()
			pass.ICE = append(pass.ICE, server)
		}
	}
	for _, url := range s.config.ExternalICE {
		server := protocol.ICEServer{URLs: []string{url}}
		if strings.HasPrefix(url, "turn") {
			server.Username, server.Credential = restCredentials(s.config.ExternalSecret, name)
		}
		pass.ICE = append(pass.ICE, server)
	}
	pass.ICE = append(pass.ICE, c.ice.hosted.take()...)
	return pass
}

// restCredentials are in the "TURN REST API" form, which coturn takes.
func restCredentials(secret, name string) (username, password string) {
	username = fmt.Sprint(time.Now().Add(credentialLifetime).Unix(), ":", name)
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write([]byte(username))
	return username, base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
