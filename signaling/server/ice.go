//go:build !js

package server

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server/internal/relay"
)

const (
	credentialLifetime = 30 * time.Minute
	passRenewal        = credentialLifetime / 3
)

func (s *Server) listenUDP() (err error) {
	c := s.config
	if c.UDP != "" {
		s.relay, err = relay.Listen(relay.Config{
			Address: c.UDP, PublicIP: c.PublicIP, Ports: c.RelayPorts, Allow: c.RelayAllow,
			STUNOnly:    c.ExternalSecret != "",
			Allocations: c.Limits.Allocations, AllocationsPerAddress: c.Limits.AllocationsPerAddress,
			Rate: c.Limits.RelayRate,
		})
	}
	return err
}

// UDPAddr returns where STUN and TURN listen, or the zero value if they do not.
func (s *Server) UDPAddr() netip.AddrPort {
	if s.relay == nil {
		return netip.AddrPort{}
	}
	return s.relay.Addr()
}

// pass returns a fresh token and fresh ICE credentials for a member.
func (s *Server) pass(t ticket) protocol.Pass {
	pass := protocol.Pass{Token: s.issueToken(t)}
	offer := func(url, secret string) {
		server := protocol.ICEServer{URLs: []string{url}}
		if strings.HasPrefix(url, "turn") {
			// The user name crosses the network in the clear, so it omits the code.
			server.Username, server.Credential = relay.Credentials(secret, fmt.Sprintf("%x-%x", t.Born, t.Member), credentialLifetime)
		}
		pass.ICE = append(pass.ICE, server)
	}
	if s.relay != nil {
		address := fmt.Sprint(protocol.SameHost, ":", s.relay.Addr().Port())
		if s.config.PublicIP.IsValid() {
			address = net.JoinHostPort(s.config.PublicIP.String(), fmt.Sprint(s.relay.Addr().Port()))
		}
		offer("stun:"+address, "")
		if s.config.ExternalSecret == "" {
			offer("turn:"+address+"?transport=udp", s.relay.Secret())
		}
	}
	for _, url := range s.config.ExternalICE {
		offer(url, s.config.ExternalSecret)
	}
	return pass
}
