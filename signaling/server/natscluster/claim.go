//go:build !js

package natscluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/instep-netcode/instep/signaling/server"
)

// To find or claim a name, an instance asks every other. Of two that claim at
// once the lower id wins: it answers the higher "busy", or else its own question
// reaches the higher, in order, behind its answer "free". So instances that hear
// each other never share a name. Those that did not compare what they hold when
// they meet again, and the older claim stands.

type answer uint8

const (
	free answer = iota
	mine
	busy // being claimed; ask again
)

const (
	retryPause   = 5 * time.Millisecond
	namesPerNote = 200 // well within NATS's default of 1 MB a message
)

// inquiry is one round of asking. The cluster's lock guards it.
type inquiry struct {
	awaited map[server.Instance]bool
	holder  server.Instance
	spoiled bool // it must be made again
	done    chan struct{}
}

func (q *inquiry) hear(from server.Instance, a answer) {
	delete(q.awaited, from)
	switch {
	case a == mine:
		q.holder = from
		q.finish()
	case a == busy:
		q.spoil()
	case len(q.awaited) == 0:
		q.finish()
	}
}

func (q *inquiry) spoil() {
	q.spoiled = true
	q.finish()
}

func (q *inquiry) finish() {
	select {
	case q.done <- struct{}{}:
	default:
	}
}

func (c *Cluster) spoilInquiries(of server.Instance) {
	for _, q := range c.inquiries {
		if q.awaited[of] || q.holder == of {
			q.holder = 0
			q.spoil()
		}
	}
}

// Locate implements [server.Cluster].
func (c *Cluster) Locate(ctx context.Context, name string, claim bool) (server.Instance, error) {
	for pause := retryPause; ; pause = min(2*pause, tick) {
		if holder, sure := c.inquire(ctx, name, claim); sure {
			return holder, nil
		}
		if err := c.Err(); err != nil {
			return 0, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (c *Cluster) inquire(ctx context.Context, name string, claim bool) (holder server.Instance, sure bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, held := c.held[name]; held {
		return c.self, true
	}
	if c.left || c.warmth <= warmTicks || c.claims[name] != nil {
		return 0, false
	}
	c.lastAsked++
	number, q := c.lastAsked, &inquiry{awaited: map[server.Instance]bool{}, done: make(chan struct{}, 1)}
	c.inquiries[number] = q
	defer delete(c.inquiries, number)
	if claim {
		c.claims[name] = q
		defer delete(c.claims, name)
	}
	for id := range c.peers {
		q.awaited[id] = true
		c.tell(id, kindAsk, note{Inquiry: number, Name: name, Claim: claim})
	}
	if len(q.awaited) > 0 {
		c.mu.Unlock()
		select {
		case <-q.done:
		case <-ctx.Done():
		case <-c.closed:
		}
		c.mu.Lock()
	}
	switch {
	case q.holder != 0:
		return q.holder, true
	case q.spoiled || len(q.awaited) > 0 || c.left:
		return 0, false
	case claim:
		c.held[name] = time.Now().UnixNano()
		return c.self, true
	}
	return 0, true
}

func (c *Cluster) answer(asker server.Instance, name string, claiming bool) answer {
	if _, held := c.held[name]; held {
		return mine
	}
	if own := c.claims[name]; own != nil {
		if !claiming || c.self < asker {
			return busy
		}
		own.spoil()
	}
	return free
}

// Holds implements [server.Cluster].
func (c *Cluster) Holds(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, held := c.held[name]
	return held
}

// Release implements [server.Cluster].
func (c *Cluster) Release(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.held, name)
}

func (c *Cluster) sendHeld(to server.Instance) {
	for names := range slices.Chunk(slices.Collect(maps.Keys(c.held)), namesPerNote) {
		held := make(map[string]int64, len(names))
		for _, name := range names {
			held[name] = c.held[name]
		}
		c.tell(to, kindHeld, note{Held: held})
	}
}

// yield gives up, and returns, the names that other has held for longer.
func (c *Cluster) yield(other server.Instance, held map[string]int64) (names []string) {
	for name, theirs := range held {
		if ours, both := c.held[name]; both && cmp.Or(cmp.Compare(theirs, ours), cmp.Compare(other, c.self)) < 0 {
			delete(c.held, name)
			names = append(names, name)
		}
	}
	return names
}
