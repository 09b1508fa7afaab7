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
	"github.com/instep-netcode/instep/netcode/internal/cleanup"
	"github.com/instep-netcode/instep/netcode/rtc"
	"github.com/instep-netcode/instep/signaling"
)

const (
	// sweepEvery is how often the links that the server can no longer mend are checked.
	sweepEvery = time.Second
	// strandedAfter is how long a link that is down may take to come back by
	// itself, once the room has gone and the server can carry nothing.
	strandedAfter = 3 * time.Second
)

// mesh is the Transport of a room: a route to each member, but none between
// two spectators, who have nothing to tell each other.
type mesh struct {
	place   place
	opts    Options
	room    atomic.Pointer[signaling.Client]
	dropped counts
	// wary is set while the room is listed and the match has no seat for a stranger.
	wary atomic.Bool
	// witness hears when a remote server is reached or lost. Set it before Run.
	witness func(reachable bool)

	in      Inbox
	closing sync.WaitGroup

	mu     sync.RWMutex // only Run changes the routes, so it reads them unlocked
	routes map[lockstep.PeerID]*route
}

// roomLost is the error of a mesh that lost its room, and later its last link.
// The other players have gone by then, so a match under way may go on alone.
type roomLost struct{ error }

func (e roomLost) Unwrap() error { return e.error }

func newMesh(place place, opts Options) *mesh {
	return &mesh{place: place, opts: opts, witness: func(bool) {}, routes: map[lockstep.PeerID]*route{}}
}

func (m *mesh) Run(ctx context.Context, in Inbox) error {
	defer cleanup.Run(ctx)
	client, err := m.place.dial(ctx, m.opts.room())
	if err != nil {
		return alsoKicked(err)
	}
	m.in = in
	m.room.Store(client)
	forget := remember(m.opts.Game, func() place { return m.place.in(client.Room().Code) })
	defer forget()
	defer m.close()

	// The engine must hear of those who are here first, or it would think itself alone.
	for _, member := range client.Room().Members {
		m.add(member)
	}
	in.Enter(lockstep.PeerID(client.ID()), client.Created() && !m.opts.Spectate)

	m.reportServer(true)
	m.followRoom(ctx)
	if ctx.Err() != nil {
		return nil
	}
	m.reportServer(true) // it has answered, if only to refuse
	return m.outliveRoom(ctx, alsoKicked(client.Err()))
}

// kicked is the room's refusal of a kicked player. The match's word may come
// before it or after, so it matches the engine's error too.
type kicked struct{ error }

func (e kicked) Unwrap() []error { return []error{e.error, lockstep.ErrKicked} }

func alsoKicked(err error) error {
	if errors.Is(err, signaling.ErrKicked) {
		return kicked{err}
	}
	return err
}

// reportServer tells the witness whether the server can be reached. A server on
// this machine or in another player's game says nothing about this peer's network.
func (m *mesh) reportServer(reachable bool) {
	if !m.client().ServerInGame() && !onLoopback(m.client().URL()) {
		m.witness(reachable)
	}
}

// followRoom handles what the server sends, until the client or ctx ends.
func (m *mesh) followRoom(ctx context.Context) {
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	events, datagrams := m.client().Events(), m.client().Datagrams()
	for {
		select {
		case event, open := <-events:
			if !open {
				return
			}
			m.handle(event)
		case datagram, open := <-datagrams:
			if open {
				m.receiveRelayed(datagram)
			} else {
				datagrams = nil
			}
		case <-sweep.C:
			m.removeIf(func(r *route) bool { return r.left && r.dead() })
		case <-ctx.Done():
			return
		}
	}
}

// outliveRoom keeps the links that work after the room has ended with why.
func (m *mesh) outliveRoom(ctx context.Context, why error) error {
	if errors.Is(why, signaling.ErrReplaced) || errors.Is(why, signaling.ErrKicked) {
		return why
	}
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	lost, linked := time.Now(), false
	for {
		linked = linked || !m.stranded()
		if !linked && time.Since(lost) >= strandedAfter {
			// The others may well be there. Going on alone would split the match.
			return why
		}
		if linked {
			m.removeIf(func(r *route) bool { return r.dead() || r.left && r.link.State() == rtc.Down })
		}
		if len(m.routes) == 0 {
			return roomLost{why}
		}
		select {
		case <-sweep.C:
		case <-ctx.Done():
			return nil
		}
	}
}

// stranded reports whether the room had other players, and no link to any of them works.
func (m *mesh) stranded() bool {
	others := false
	for _, r := range m.routes {
		if r.member.Spectator() {
			continue
		}
		if r.link.State() != rtc.Down {
			return false
		}
		others = others || !r.left
	}
	return others
}

func (m *mesh) close() {
	m.client().Close()
	m.removeIf(func(*route) bool { return true })
	m.closing.Wait()
}

func (m *mesh) receiveRelayed(datagram signaling.Datagram) {
	r := m.routes[lockstep.PeerID(datagram.From)]
	if r == nil {
		m.dropped.add("relayed by a stranger")
		return
	}
	r.receiveRelayed(datagram.Data)
}

func (m *mesh) handle(event signaling.Event) {
	id := lockstep.PeerID(event.Member.ID)
	r := m.routes[id]
	switch {
	case event.Kind == signaling.Disconnected:
		m.reportServer(false)
	case event.Kind == signaling.Resumed:
		m.reportServer(true)
		for _, r := range m.routes {
			r.link.Renew()
		}
	case event.Kind == signaling.Joined:
		m.add(event.Member)
	case r == nil:
	case event.Kind == signaling.Signal:
		r.receiveSignal(event.Data)
	case event.Kind == signaling.Returned:
		r.link.Renew()
	case event.Kind == signaling.Left && event.Member.Kicked:
		m.remove(id)
	case event.Kind == signaling.Left:
		// The member may have lost only the server, so its link is kept while it works.
		r.left = true
		m.in.Disconnect(id)
	}
}

func (m *mesh) add(member signaling.Member) {
	id := lockstep.PeerID(member.ID)
	r := m.routes[id]
	switch {
	case member.ID == m.client().ID() || member.Spectator() && m.opts.Spectate:
		return
	case r == nil:
		r = m.open(member)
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

func (m *mesh) open(member signaling.Member) *route {
	client := m.client()
	r := &route{member: member, client: client, in: m.in, dropped: &m.dropped, path: Server, holding: m.wary.Load() && !member.Spectator()}
	log := m.opts.Logger.With("peer", member.ID)
	r.link = rtc.Open(rtc.Config{
		Offerer: client.ID() > member.ID,
		Signal: func(data []byte) {
			if client.Signal(member.ID, data) != nil {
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
		// Anybody may watch a listed room, so a spectator and a player never see each other's addresses.
		RelayOnly: m.opts.RelayOnly || m.opts.Spectate || member.Spectator(),
		Loopback:  m.opts.Net == nil && onLoopback(client.URL()),
		Net:       m.opts.Net,
	})
	return r
}

// followMatch keeps a stranger from learning this peer's address by asking for a
// seat that it cannot get. While the mesh is wary, a newcomer's offer waits
// until it has a seat, as a returning player soon has.
func (m *mesh) followMatch(status Status) {
	wary := status.Room.Public && len(status.Local) > 0 && (status.Closed || emptySeats(status.Seats) == 0)
	m.wary.Store(wary)
	m.mu.RLock()
	defer m.mu.RUnlock()
	for id, r := range m.routes {
		if !wary || seated(status.Seats, id) {
			r.stopHolding()
		}
	}
}

// onLoopback reports whether a room's URL names this machine by a loopback address.
// Links then need no other address: a member on another machine gets here as
// quickly through the server.
func onLoopback(link string) bool {
	u, err := url.Parse(link)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || ip.IsUnspecified() || strings.HasSuffix("."+strings.TrimSuffix(u.Hostname(), "."), ".localhost")
}

func (m *mesh) removeIf(unwanted func(*route) bool) {
	for id, r := range m.routes {
		if unwanted(r) {
			m.remove(id)
		}
	}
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

// The methods below accept a nil mesh, which is what Over and Offline have.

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
