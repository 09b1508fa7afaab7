package rtc

import "sync/atomic"

// maxUnsent bounds the bytes that SCTP holds. Past it, datagrams are dropped.
const maxUnsent = 256 << 10

// connection is one PeerConnection with its one channel: pion's natively, and
// the browser's own in a page. A link goes through as many as it takes.
//
// The channel is negotiated, so it needs no handshake of its own. It is the only
// media section, so signals need not say which one a candidate is for.
type connection struct {
	platform
	link    *Link
	id      uint32
	attempt atomic.Uint32 // that new candidates belong to
	open    atomic.Bool   // the channel has opened, and not ended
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
	notify(c.link.changed)
}

// usable reports whether a new path is all that the connection could need.
func (c *connection) usable() bool { return c.open.Load() && c.stable() }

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
