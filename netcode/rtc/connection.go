package rtc

import "sync/atomic"

// maxUnsent bounds the bytes that SCTP holds. Past it, datagrams are dropped.
// pion counts those in flight too, so this carries 50 Mbit/s over 160 ms.
const maxUnsent = 1 << 20

// connection is one PeerConnection with its one channel: pion's natively, and
// the browser's own in a page. A link restarts ICE on it for as long as a path
// is all that it lacks, and makes another only when it is past that.
//
// The channel is negotiated, so it needs no handshake of its own. It is the only
// media section, so signals need not say which one a candidate is for.
type connection struct {
	platform
	link    *Link
	id      uint32
	attempt atomic.Uint32 // that new candidates belong to
	open    atomic.Bool   // the channel has opened, and not ended
	spoiled atomic.Bool   // the channel has ended, or a step of an attempt has failed

	// These belong to the link's goroutine.
	paired  bool // it has had a description from the other end
	stalled bool // the last attempt ended in the handshakes
}

func (c *connection) servers() []Server {
	if c.link.cfg.Servers == nil {
		return nil
	}
	return c.link.cfg.Servers()
}

// found signals a local candidate.
func (c *connection) found(text string) {
	if text != "" {
		c.link.signal(signal{Kind: candidate, Attempt: c.attempt.Load(), Text: text})
	}
}

func (c *connection) setOpen(open bool) {
	c.open.Store(open)
	if !open {
		c.spoiled.Store(true)
	}
	notify(c.link.changed)
}

// restartable reports whether a new path is all that the connection could need.
func (c *connection) restartable() bool { return !c.spoiled.Load() && c.negotiable() }

// handshaking is asked once for each failed attempt. It reports whether ICE has
// found a path, on which DTLS or SCTP has yet to finish. A slow machine gets
// another attempt's time for that, after which the connection is spoiled.
func (c *connection) handshaking() bool {
	stalled := c.hasPath() && (!c.open.Load() || !c.connected())
	if stalled && c.stalled {
		c.spoiled.Store(true)
	}
	c.stalled = stalled
	return stalled && !c.spoiled.Load()
}

// resumes reports whether the offerer can go on with this connection, given the
// id of the answerer's. One that was never answered can pair with any.
func (c *connection) resumes(answerers uint32) bool {
	return c.restartable() && (c.id == answerers || !c.paired)
}

// state goes by the PeerConnection, since a channel stays open on a dead path.
func (c *connection) state() State {
	switch {
	case !c.open.Load() || !c.connected():
		return Down
	case c.link.cfg.RelayOnly || c.relayed():
		return Relayed
	}
	return Direct
}

func (c *connection) send(data []byte) bool {
	return c.open.Load() && c.unsent() < maxUnsent && c.write(data)
}
