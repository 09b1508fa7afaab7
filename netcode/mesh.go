package netcode

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode/rtc"
	"github.com/instep-netcode/instep/signaling"
)

// sweepEvery is how often links to members who have left are checked for life.
const sweepEvery = time.Second

// mesh is the Transport of a room: a route to each member, but none between
// two spectators, who have nothing to tell each other.
type mesh struct {
	place   place
	opts    Options
	room    atomic.Pointer[signaling.Client]
	dropped counts

	in      Inbox
	closing sync.WaitGroup

	mu     sync.RWMutex // only Run changes the routes, so it reads them unlocked
	routes map[lockstep.PeerID]*route
}

// roomLost is the error of a mesh that has lost both its room and its last link.
type roomLost struct{ error }

func (e roomLost) Unwrap() error { return e.error }

func newMesh(place place, opts Options) *mesh {
	return &mesh{place: place, opts: opts, routes: map[lockstep.PeerID]*route{}}
}

func (m *mesh) Run(ctx context.Context, in Inbox) error {
	client, err := m.place.dial(ctx, m.opts.room())
	if err != nil {
		return err
	}
	m.in = in
	m.room.Store(client)
	m.place.Code = client.Room().Code
	defer remember(m.opts.Game, m.place)()
	defer func() {
		client.Close()
		for id := range m.routes {
			m.remove(id)
		}
		m.closing.Wait()
	}()

	// The engine must know of those who are here before it may think itself alone.
	for _, member := range client.Room().Members {
		m.add(member)
	}
	in.Enter(lockstep.PeerID(client.ID()), client.Created() && !m.opts.Spectate)

	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	events, datagrams := client.Events(), client.Datagrams()
	for events != nil || len(m.routes) > 0 {
		select {
		case event, ok := <-events:
			if ok {
				m.handle(event)
			} else if events = nil; errors.Is(client.Err(), signaling.ErrReplaced) {
				return client.Err()
			}
		case datagram, ok := <-datagrams:
			if !ok {
				datagrams = nil
			} else if r := m.routes[lockstep.PeerID(datagram.From)]; r != nil {
				r.receiveRelayed(datagram.Data)
			} else {
				m.dropped.add("relayed by a stranger")
			}
		case <-sweep.C:
			for id, r := range m.routes {
				if (r.left || events == nil) && r.dead() {
					m.remove(id)
				}
			}
		case <-ctx.Done():
			return nil
		}
	}
	return roomLost{client.Err()}
}

func (m *mesh) handle(event signaling.Event) {
	id := lockstep.PeerID(event.Member.ID)
	r := m.routes[id]
	switch {
	case event.Kind == signaling.Resumed:
		for _, r := range m.routes {
			r.link.Renew()
		}
	case event.Kind == signaling.Joined:
		m.add(event.Member)
	case r == nil:
	case event.Kind == signaling.Signal:
		r.link.Handle(event.Data)
	case event.Kind == signaling.Returned:
		r.link.Renew()
	case event.Kind == signaling.Left:
		// It may only have lost the server, so its link stays for as long as it works.
		r.left = true
		m.in.Disconnect(id)
	}
}

func (m *mesh) add(member signaling.Member) {
	id := lockstep.PeerID(member.ID)
	switch r := m.routes[id]; {
	case member.ID == m.client().ID() || member.Spectator() && m.opts.Spectate:
		return
	case r == nil:
		r = m.open(member.ID)
		m.mu.Lock()
		m.routes[id] = r
		m.mu.Unlock()
	case r.left:
		r.left = false
		r.link.Renew()
	default:
		return
	}
	m.in.Connect(id)
}

func (m *mesh) open(member signaling.MemberID) *route {
	client := m.client()
	r := &route{member: member, client: client, in: m.in, dropped: &m.dropped, path: Server}
	log := m.opts.Logger.With("peer", member)
	r.link = rtc.Open(rtc.Config{
		Offerer: client.ID() > member,
		Signal: func(data []byte) {
			if client.Signal(member, data) != nil {
				m.dropped.add("signal not sent") // the link will try again
			}
		},
		Receive: r.receiveLinked,
		Servers: func() (servers []rtc.Server) {
			for _, server := range client.ICEServers() {
				servers = append(servers, rtc.Server(server))
			}
			return servers
		},
		Changed: func(state rtc.State) {
			log.Debug("link changed", "state", state)
			r.setState(state)
		},
		Trouble: func(err error) {
			log.Debug("link trouble", "err", err)
			if errors.Is(err, rtc.ErrSignal) {
				m.dropped.add("bad signal")
			}
		},
		RelayOnly: m.opts.RelayOnly,
		Loopback:  m.opts.Net == nil && onLoopback(client.URL()),
		Net:       m.opts.Net,
	})
	return r
}

// onLoopback reports whether a room's server is addressed as this very machine.
// Then the other members are here too, or reach it as fast as they would this peer.
func onLoopback(link string) bool {
	u, err := url.Parse(link)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || ip.IsUnspecified() || strings.HasSuffix("."+strings.TrimSuffix(u.Hostname(), "."), ".localhost")
}

func (m *mesh) remove(id lockstep.PeerID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.routes[id].left {
		m.in.Disconnect(id)
	}
	m.closing.Go(m.routes[id].link.Close)
	delete(m.routes, id)
}

func (m *mesh) route(id lockstep.PeerID) *route {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.routes[id]
}

func (m *mesh) Send(to lockstep.PeerID, data []byte) {
	if r := m.route(to); r != nil {
		r.send(data)
	}
}

// The rest also serve a match with no mesh.

func (m *mesh) client() *signaling.Client {
	if m == nil {
		return nil
	}
	return m.room.Load()
}

func (m *mesh) path(id lockstep.PeerID) (path Path, linked bool) {
	if m == nil {
		return Direct, true
	}
	if r := m.route(id); r != nil {
		return r.currentPath(), true
	}
	return Server, false
}

func (m *mesh) countDropped(into map[string]int) {
	client := m.client()
	if client == nil {
		return
	}
	stats := client.Stats()
	for reason, n := range m.dropped.with(map[string]int{
		"not relayed": stats.Unsent, "relayed too fast": stats.Unread, "malformed from the server": stats.Malformed,
	}) {
		if n > 0 {
			into[reason] = n
		}
	}
}
