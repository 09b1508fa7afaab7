package rtc

import (
	"sync/atomic"

	"github.com/pion/webrtc/v4"
)

// maxUnsent bounds the bytes that SCTP holds. Past it, datagrams are dropped.
const maxUnsent = 256 << 10

// connection is one PeerConnection with its one channel. A link goes through
// as many as it takes.
type connection struct {
	platform
	link    *Link
	id      uint32
	attempt atomic.Uint32 // that new candidates belong to
	pc      *webrtc.PeerConnection
	channel *webrtc.DataChannel
	open    atomic.Bool // the channel has opened, and not ended
}

func (l *Link) connect(id uint32) (c *connection, err error) {
	c = &connection{link: l, id: id}
	if c.pc, err = c.newAPI().NewPeerConnection(c.configuration()); err != nil {
		return nil, err
	}
	// A negotiated channel needs no handshake of its own.
	c.channel, err = c.pc.CreateDataChannel("", &webrtc.DataChannelInit{
		Negotiated: new(true), ID: new(uint16(0)), Ordered: new(false), MaxRetransmits: new(uint16(retransmits)),
	})
	if err != nil {
		_ = c.pc.Close() // the first error says more
		return nil, err
	}
	c.listen()
	return c, nil
}

func (c *connection) configuration() (config webrtc.Configuration) {
	cfg := &c.link.cfg
	if cfg.RelayOnly {
		config.ICETransportPolicy = webrtc.ICETransportPolicyRelay
	}
	if cfg.Servers != nil && !c.confined() {
		for _, s := range cfg.Servers() {
			config.ICEServers = append(config.ICEServers, webrtc.ICEServer{URLs: s.URLs, Username: s.Username, Credential: s.Credential})
		}
	}
	return config
}

func (c *connection) offer(restart bool) (string, error) {
	return c.setLocal(c.pc.CreateOffer(&webrtc.OfferOptions{ICERestart: restart}))
}

func (c *connection) answer() (string, error) { return c.setLocal(c.pc.CreateAnswer(nil)) }

func (c *connection) setLocal(description webrtc.SessionDescription, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return description.SDP, c.pc.SetLocalDescription(description)
}

func (c *connection) describe(s signal) error {
	return c.pc.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.NewSDPType(string(s.Kind)), SDP: s.Text})
}

// add takes a remote candidate. There is one media section, so signals need not name it.
func (c *connection) add(text string) error {
	return c.pc.AddICECandidate(webrtc.ICECandidateInit{Candidate: text, SDPMLineIndex: new(uint16(0))})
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
func (c *connection) usable() bool {
	return c.open.Load() && c.pc.SignalingState() == webrtc.SignalingStateStable
}

// state goes by the PeerConnection, since a channel stays open on a dead path.
func (c *connection) state() State {
	switch {
	case !c.open.Load() || c.pc.ConnectionState() != webrtc.PeerConnectionStateConnected:
		return Down
	case c.link.cfg.RelayOnly || c.relayed():
		return Relayed
	}
	return Direct
}

func (c *connection) send(data []byte) bool {
	return c.open.Load() && c.channel.BufferedAmount() < maxUnsent && c.write(data)
}
