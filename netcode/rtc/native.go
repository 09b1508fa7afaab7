//go:build !js

package rtc

import (
	"cmp"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"
)

// pion gives a message up as it sends it for the last time. From then until that
// is acknowledged it answers every SACK with a FORWARD-TSN, which draws another
// SACK. With no retransmission this never ends, and more than doubles the traffic.
// With one, each loss starts it, and 0.5% of loss is enough to fill a fast line.
const retransmits = 2

// linger lets the last datagrams leave, since closing discards what SCTP has queued.
const linger = 5 * time.Millisecond

// closeWait bounds the wait for pion to close, which in turn waits for any name
// that it is looking up. It finishes in the background.
const closeWait = 2 * time.Second

// maxRTO is the longest that SCTP waits before it resends all that is in flight.
// It must exceed the round trip through a full queue: at half a second, one lost
// packet on an uplink with a second's queue had every datagram sent twice. It also
// bounds the age of the datagrams that are resent after an outage.
const maxRTO = 2 * time.Second

type platform struct {
	pc        *webrtc.PeerConnection
	channel   *webrtc.DataChannel
	stream    io.Writer // set before the connection is open
	closing   context.Context
	cancel    context.CancelFunc
	receiving sync.Mutex // held while Receive is called
}

func (c *connection) create() (err error) {
	c.closing, c.cancel = context.WithCancel(context.Background())
	c.pc, err = c.newAPI().NewPeerConnection(c.configuration())
	if err != nil {
		return err
	}
	c.channel, err = c.pc.CreateDataChannel("", &webrtc.DataChannelInit{
		Negotiated: new(true), ID: new(uint16(0)), Ordered: new(false), MaxRetransmits: new(uint16(retransmits)),
	})
	if err != nil {
		_ = c.pc.Close() // the first error says more
		return err
	}
	c.pc.OnConnectionStateChange(func(webrtc.PeerConnectionState) { notify(c.link.changed) })
	c.pc.OnICECandidate(func(found *webrtc.ICECandidate) {
		if found != nil {
			c.found(found.ToJSON().Candidate)
		}
	})
	c.channel.OnOpen(c.read) // on a goroutine of its own
	return nil
}

func (c *connection) configuration() (config webrtc.Configuration) {
	if c.link.cfg.RelayOnly {
		config.ICETransportPolicy = webrtc.ICETransportPolicyRelay
	}
	if !c.link.cfg.Loopback {
		for _, s := range c.servers() {
			config.ICEServers = append(config.ICEServers, webrtc.ICEServer{URLs: s.URLs, Username: s.Username, Credential: s.Credential})
		}
	}
	return config
}

func (c *connection) newAPI() *webrtc.API {
	var s webrtc.SettingEngine
	s.LoggerFactory = &logging.DefaultLoggerFactory{Writer: io.Discard}
	s.DetachDataChannels()
	s.DisableCloseByDTLS(true) // the reader sees the end, and the link decides when to close

	network := cmp.Or[Net](c.link.cfg.Net, &systemNet{closing: c.closing})
	s.SetNet(pacedNet{Net: network, relayOnly: c.link.cfg.RelayOnly, closing: c.closing})
	// A browser behind an mDNS name reaches this end's plain addresses, which is enough.
	s.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	s.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6})
	if c.link.cfg.Loopback {
		s.SetIncludeLoopbackCandidate(true)
		s.SetIPFilter(net.IP.IsLoopback)
		s.SetRemoteIPFilter(onThisMachine)
	}
	s.SetICETimeouts(2*time.Second, 20*time.Second, time.Second)
	s.SetICEMaxBindingRequests(20) // keeps knocking for a whole first attempt

	// These take set-up behind a NAT from 18 round trips to 7. ICE has already
	// proved the address that DTLS would verify. A relayed pair still waits,
	// so that a direct one can win.
	s.SetSrflxAcceptanceMinWait(0)
	s.SetPrflxAcceptanceMinWait(0)
	s.SetDTLSInsecureSkipHelloVerify(true)
	s.EnableSctpSnap(true)

	// Otherwise congestion control holds back fresh datagrams for seconds after
	// an outage. The sender must pace bulk data itself.
	s.SetSCTPMinCwnd(maxUnsent)
	s.SetSCTPRTOMax(maxRTO)

	// Without media, a connection takes under half the memory.
	return webrtc.NewAPI(webrtc.WithSettingEngine(s),
		webrtc.WithMediaEngine(&webrtc.MediaEngine{}), webrtc.WithInterceptorRegistry(&interceptor.Registry{}))
}

// onThisMachine also admits the interfaces' addresses, which a browser here sends from.
func onThisMachine(ip net.IP) bool {
	if ip.IsLoopback() {
		return true
	}
	addresses, _ := net.InterfaceAddrs() // on an error the list is empty, and only loopback passes
	for _, address := range addresses {
		if own, ok := address.(*net.IPNet); ok && own.IP.Equal(ip) {
			return true
		}
	}
	return false
}

func (c *connection) reconfigure() error { return c.pc.SetConfiguration(c.configuration()) }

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

func (c *connection) add(text string) error {
	return c.pc.AddICECandidate(webrtc.ICECandidateInit{Candidate: text})
}

// negotiable is false while an offer is unanswered, since pion cannot replace one.
func (c *connection) negotiable() bool { return c.pc.SignalingState() == webrtc.SignalingStateStable }

func (c *connection) hasPath() bool {
	return c.pc.ICEConnectionState() == webrtc.ICEConnectionStateConnected
}

func (c *connection) connected() bool {
	return c.pc.ConnectionState() == webrtc.PeerConnectionStateConnected
}

func (c *connection) unsent() int { return int(c.channel.BufferedAmount()) }

// read ends with the channel, or at a message too long to be ours.
func (c *connection) read() {
	stream, err := c.channel.Detach()
	if err != nil || c.pc.ConnectionState() == webrtc.PeerConnectionStateClosed {
		return
	}
	c.stream = stream
	c.setOpen(true)
	defer c.setOpen(false)
	buffer := make([]byte, MaxDatagram)
	for {
		n, err := stream.Read(buffer)
		if err != nil {
			return
		}
		c.receive(buffer[:n])
	}
}

func (c *connection) receive(data []byte) {
	c.receiving.Lock()
	defer c.receiving.Unlock()
	if c.closing.Err() == nil {
		c.link.cfg.Receive(data)
	}
}

func (c *connection) write(data []byte) bool {
	_, err := c.stream.Write(data)
	return err == nil
}

func (c *connection) relayed() bool {
	pair, _ := c.pc.SCTP().Transport().ICETransport().GetSelectedCandidatePair()
	return pair != nil && (pair.Local.Typ == webrtc.ICECandidateTypeRelay || pair.Remote.Typ == webrtc.ICECandidateTypeRelay)
}

func (c *connection) close() {
	time.Sleep(linger)
	c.receiving.Lock()
	c.cancel()
	c.receiving.Unlock()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = c.pc.GracefulClose() // it fails only at telling the other end
	}()
	select {
	case <-closed:
	case <-time.After(closeWait):
	}
}
