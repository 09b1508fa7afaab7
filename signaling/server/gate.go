//go:build !js

package server

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server/internal/relay"
)

// A guess is a wrong code or password, or anything else that tells a stranger
// whether a room exists.
const (
	guessesPerSecond = 1
	guessBurst       = 200
)

// gate counts what each address uses.
type gate struct {
	limits Limits

	mu       sync.Mutex
	total    int
	visitors map[netip.Prefix]*visitor
}

type visitor struct {
	connections    int
	dials, guesses *rate.Limiter
}

func newGate(limits Limits) *gate {
	return &gate{limits: limits, visitors: map[netip.Prefix]*visitor{}}
}

// enter counts a new connection, which must leave unless it is refused.
func (g *gate) enter(address netip.Addr) (*visitor, *protocol.Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.total >= g.limits.Connections {
		return nil, protocol.ErrUnavailable.Because("the signaling server has all the %d connections that it allows; try again later", g.limits.Connections)
	}
	most, subscriber := g.limits.ConnectionsPerAddress, relay.Subscriber(address)
	v := g.visitors[subscriber]
	if v == nil {
		v = &visitor{
			dials:   rate.NewLimiter(max(1, rate.Limit(most)/20), max(20, 2*most)),
			guesses: rate.NewLimiter(guessesPerSecond, guessBurst),
		}
		g.visitors[subscriber] = v
	}
	switch {
	case v.connections >= most:
		return nil, protocol.ErrRateLimited.Because("your network already has %d connections to the signaling server; close some", most)
	case !v.dials.Allow():
		return nil, protocol.ErrRateLimited.Because("your network is connecting to the signaling server too often; wait a moment")
	}
	v.connections++
	g.total++
	return v, nil
}

func (g *gate) leave(v *visitor) {
	g.mu.Lock()
	defer g.mu.Unlock()
	v.connections--
	g.total--
}

// sweep forgets the addresses that have nothing left to remember.
func (g *gate) sweep(now time.Time) {
	rested := func(l *rate.Limiter) bool { return l.TokensAt(now) >= float64(l.Burst()) }
	g.mu.Lock()
	defer g.mu.Unlock()
	for subscriber, v := range g.visitors {
		if v.connections == 0 && rested(v.dials) && rested(v.guesses) {
			delete(g.visitors, subscriber)
		}
	}
}

// clientAddress returns the last address on a request's way that is not a
// trusted proxy. Whatever precedes it in X-Forwarded-For is the client's own word.
func clientAddress(r *http.Request, proxies []netip.Prefix) netip.Addr {
	address := parseHop(r.RemoteAddr)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		earlier := parseHop(hop)
		if !earlier.IsValid() || !relay.Within(proxies, address) {
			break
		}
		address = earlier
	}
	return address
}

// parseHop reads an address with or without a port.
func parseHop(text string) netip.Addr {
	text = strings.TrimSpace(text)
	address, _ := netip.ParseAddr(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
