//go:build !js

package natscluster

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/instep-netcode/instep/signaling/server"
)

// Each instance says hello to all with its id (8 bytes), and from then on each
// pair has a link, whose messages are
//
//	kind (1 byte)  sender (8)  sequence number (8)  body
//
// NATS delivers in order and at most once. A gap in the numbers shows a loss,
// and since beats are numbered too, it shows within a tick.
const (
	subjectPrefix = "instep.signal."
	helloSubject  = subjectPrefix + "v1.hello"
	headerSize    = 17
)

func subjectOf(id server.Instance) string { return fmt.Sprintf("%sv1.to.%x", subjectPrefix, id) }

type kind byte

// The body of kindData is the server's. That of the others is a note.
const (
	kindData   kind = iota + 1
	kindBeat        // Secret, Born
	kindGap         // some of your messages did not arrive
	kindLeave       // this instance is stopping
	kindAsk         // Inquiry, Name, Claim
	kindAnswer      // Inquiry, Answer
	kindHeld        // Held
)

type note struct {
	Secret  string           `json:",omitempty"`
	Born    int64            `json:",omitempty"`
	Inquiry uint64           `json:",omitempty"`
	Name    string           `json:",omitempty"`
	Claim   bool             `json:",omitempty"`
	Answer  answer           `json:",omitempty"`
	Held    map[string]int64 `json:",omitempty"`
}

// peer is the link to another instance.
type peer struct {
	subject        string
	sent, received uint64
	silence        int // ticks
}

// Send implements [server.Cluster].
func (c *Cluster) Send(to server.Instance, message []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.send(to, kindData, message)
}

func (c *Cluster) send(to server.Instance, k kind, body []byte) {
	p := c.peers[to]
	if p == nil {
		return // it has been reported as interrupted
	}
	p.sent++
	message := append(make([]byte, 0, headerSize+len(body)), byte(k))
	message = binary.BigEndian.AppendUint64(message, uint64(c.self))
	message = binary.BigEndian.AppendUint64(message, p.sent)
	_ = c.conn.Publish(p.subject, append(message, body...)) // a failure leaves a gap
}

func (c *Cluster) tell(to server.Instance, k kind, n note) {
	body, _ := json.Marshal(n) // a note holds nothing that JSON cannot
	c.send(to, k, body)
}

func (c *Cluster) sendBeat(to server.Instance) {
	c.tell(to, kindBeat, note{Secret: c.secrets[0], Born: c.secretBorn})
}

// beat runs at each tick.
func (c *Cluster) beat() {
	c.mu.Lock()
	c.warmth++
	if !c.conn.IsConnected() {
		c.warmth = 0
	}
	if !c.left {
		_ = c.conn.Publish(helloSubject, binary.BigEndian.AppendUint64(nil, uint64(c.self))) // repeated at the next tick
	}
	var dead []server.Instance
	for id, p := range c.peers {
		p.silence++
		if p.silence > deadAfterTicks {
			c.log.Warn("an instance has fallen silent", "instance", fmt.Sprintf("%x", id))
			c.forget(id, settleAfterDeath)
			dead = append(dead, id)
		} else {
			c.sendBeat(id)
		}
	}
	c.mu.Unlock()
	for _, id := range dead {
		c.handler.Interrupted(id)
	}
}

func (c *Cluster) forget(id server.Instance, settle time.Duration) {
	delete(c.peers, id)
	if at := time.Now().Add(settle); at.After(c.settledAt) {
		c.settledAt = at
	}
	c.spoilInquiries(id)
}

// meet returns the link to an instance, opening it if need be.
func (c *Cluster) meet(id server.Instance) *peer {
	if c.peers[id] == nil {
		c.log.Info("met an instance", "instance", fmt.Sprintf("%x", id))
		c.peers[id] = &peer{subject: subjectOf(id)}
		c.sendBeat(id)
		c.sendHeld(id)
		for _, q := range c.inquiries {
			q.spoil() // it did not ask this one
		}
	}
	return c.peers[id]
}

func (c *Cluster) greeted(m *nats.Msg) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(m.Data) == 8 && !c.left {
		c.meet(server.Instance(binary.BigEndian.Uint64(m.Data)))
	}
}

func (c *Cluster) receive(m *nats.Msg) {
	if len(m.Data) < headerSize {
		return
	}
	k, body := kind(m.Data[0]), m.Data[headerSize:]
	from, sequence := server.Instance(binary.BigEndian.Uint64(m.Data[1:])), binary.BigEndian.Uint64(m.Data[9:])

	c.mu.Lock()
	if c.left {
		c.mu.Unlock()
		return
	}
	interrupted := c.follow(from, sequence, k)
	var yielded []string
	var n note
	if k != kindData && json.Unmarshal(body, &n) == nil {
		yielded = c.heed(from, k, n)
	}
	c.mu.Unlock()

	if interrupted {
		c.handler.Interrupted(from)
	}
	for _, name := range yielded {
		c.handler.Yielded(name)
	}
	if k == kindData {
		c.handler.Receive(body)
	}
}

// follow keeps up the link with a message's header, and reports whether it was interrupted.
func (c *Cluster) follow(from server.Instance, sequence uint64, k kind) bool {
	p := c.meet(from)
	gap := sequence != p.received+1
	p.received, p.silence = sequence, 0
	switch {
	case k == kindLeave:
		c.log.Info("an instance has left", "instance", fmt.Sprintf("%x", from))
		c.forget(from, settleAfterLeave)
		return true
	case gap:
		c.log.Warn("messages from an instance were lost", "instance", fmt.Sprintf("%x", from))
		c.send(from, kindGap, nil)
	case k != kindGap:
		return false
	}
	c.spoilInquiries(from)
	c.sendHeld(from)
	return true
}

func (c *Cluster) heed(from server.Instance, k kind, n note) (yielded []string) {
	switch k {
	case kindBeat:
		c.learnSecret(n.Secret, n.Born)
	case kindAsk:
		c.tell(from, kindAnswer, note{Inquiry: n.Inquiry, Answer: c.answer(from, n.Name, n.Claim)})
	case kindAnswer:
		if q := c.inquiries[n.Inquiry]; q != nil {
			q.hear(from, n.Answer)
		}
	case kindHeld:
		return c.yield(from, n.Held)
	}
	return nil
}
