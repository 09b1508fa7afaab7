package relay

import (
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// packetCost, in bytes, makes small packets pay for their headers and handling.
	packetCost = 200
	// MinRate, in bytes a second, is the smallest burst, which must hold any packet.
	MinRate = 4096
	// lightRate, in bytes a second, covers the inputs of an ordinary match.
	lightRate = 64 << 10
)

// NewLimiter returns a limiter for Allow, with half a second's burst.
func NewLimiter(bytesPerSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(bytesPerSecond), max(bytesPerSecond/2, MinRate))
}

// Allow reports whether a packet of this size is within the rate.
func Allow(limiter *rate.Limiter, size int) bool {
	return limiter.AllowN(time.Now(), size+packetCost)
}

// A Budget bounds the bytes a second that are relayed for each address, and in
// all. The second half of each burst is kept for light traffic, so that members
// who use up a budget with bulk data do not starve the inputs of other matches.
type Budget struct {
	perAddress int

	mu        sync.Mutex
	total     *rate.Limiter
	addresses map[netip.Prefix]*rate.Limiter
}

// NewBudget takes rates in bytes a second.
func NewBudget(perAddress, total int) *Budget {
	return &Budget{perAddress: perAddress, total: NewLimiter(total), addresses: map[netip.Prefix]*rate.Limiter{}}
}

// A Share is one member's use of a Budget.
type Share struct {
	budget  *Budget
	address netip.Prefix
	light   *rate.Limiter
}

// Share returns the share of a member at that address.
func (b *Budget) Share(address netip.Addr) Share {
	return Share{b, Subscriber(address), NewLimiter(lightRate)}
}

// Allow reports whether a packet of this size is within the budget, and if so counts it.
func (s Share) Allow(size int) bool {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	address := b.addresses[s.address]
	if address == nil {
		address = NewLimiter(b.perAddress)
		b.addresses[s.address] = address
	}
	now, cost := time.Now(), size+packetCost
	light := s.light.AllowN(now, cost)
	affords := func(l *rate.Limiter) bool {
		needed := cost
		if !light {
			needed += l.Burst() / 2
		}
		return l.TokensAt(now) >= float64(needed)
	}
	if !affords(address) || !affords(b.total) {
		return false
	}
	address.AllowN(now, cost)
	b.total.AllowN(now, cost)
	return true
}

// Sweep forgets the addresses that owe nothing.
func (b *Budget) Sweep(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for address, l := range b.addresses {
		if l.TokensAt(now) >= float64(l.Burst()) {
			delete(b.addresses, address)
		}
	}
}
