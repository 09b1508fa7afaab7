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

	"golang.org/x/time/rate"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode/internal/cleanup"
	"github.com/instep-netcode/instep/netcode/rtc"
	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/protocol"
)

const (
	// sweepEvery is how often the links that the server can no longer mend are checked.
	sweepEvery = time.Second
	// strandedAfter is how long a link that is down may take to come back by
	// itself, once the room has gone and the server can carry nothing.
	strandedAfter = 3 * time.Second
)

// mesh is the Transport of a room: a route to each member, but none between
// two spectators, who have nothing to tell each other, or two guests of a dedicated host.
type mesh struct {
	place   place
	resumes bool // it has a saved match for that place's room
	opts    Options
	room    atomic.Pointer[signaling.Client]
	dropped counts
	// wary is set while the room is listed and the match has no seat for a stranger.
	wary atomic.Bool
	// witness hears when a remote server is reached or lost. Set it before Run.
	witness func(reachable bool)
	// identify hears each member's verified identity, this one's too, and "" once
	// the member has gone. Set it before Run.
	identify func(peer lockstep.PeerID, identity string)

	// stirred says that the room has changed, or that the game may have changed the match.
	stirred chan struct{}

	// settings are the room's on entry. They are set before the client is stored.
	settings protocol.Settings

	in      Inbox
	closing sync.WaitGroup

	mu     sync.RWMutex // only Run changes the routes, so it reads them unlocked
	routes map[lockstep.PeerID]*route
}

func newMesh(place place, opts Options) *mesh {
	return &mesh{
		place: place, opts: opts, witness: func(bool) {}, identify: func(lockstep.PeerID, string) {},
		stirred: make(chan struct{}, 1), routes: map[lockstep.PeerID]*route{},
	}
}

func (m *mesh) Run(ctx context.Context, in Inbox) error {
	defer cleanup.Run(ctx)
	client, err := m.place.dial(ctx, m.opts.room(), m.resumes)
	if err != nil {
		return withEngineError(err)
	}
	m.in, m.settings = in, client.Room().Settings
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
	return m.outliveRoom(ctx, withEngineError(client.Err()))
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
	// The sweep runs only while it has work, so that an empty room costs nothing.
	var sweep <-chan time.Time
	events, datagrams := m.client().Events(), m.client().Datagrams()
	for {
		select {
		case event, open := <-events:
			if !open {
				return
			}
			m.handle(event)
			if event.Kind == signaling.Left && sweep == nil {
				sweep = time.After(sweepEvery)
			}
		case datagram, open := <-datagrams:
			if open {
				m.receiveRelayed(datagram)
			} else {
				datagrams = nil
			}
		case <-sweep:
			sweep = nil
			if m.sweepLeavers() {
				sweep = time.After(sweepEvery)
			}
		case <-ctx.Done():
			return
		}
	}
}

// sweepLeavers drops the routes to members who have left once their links have
// died, and reports whether any such route remains.
func (m *mesh) sweepLeavers() (remain bool) {
	for id, r := range m.routes {
		switch {
		case !r.left:
		case r.dead():
			m.remove(id)
		default:
			remain = true
			if !r.isUp() {
				m.disconnect(r)
			}
		}
	}
	return remain
}

// outliveRoom keeps the links that work after the room has ended with why.
func (m *mesh) outliveRoom(ctx context.Context, why error) error {
	if errors.Is(why, signaling.ErrReplaced) || errors.Is(why, signaling.ErrKicked) || errors.Is(why, signaling.ErrHostGone) {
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
			m.removeIf(func(r *route) bool { return r.dead() || r.left && !r.isUp() })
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
		if r.isUp() {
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
	if event.Kind != signaling.Signal {
		m.stir()
	}
	if event.Kind == signaling.Returned {
		m.introduce(event.Member) // a rebuilt room learns an identity only now
	}
	switch {
	case event.Kind == signaling.Disconnected:
		m.reportServer(false)
	case event.Kind == signaling.Resumed:
		m.reportServer(true)
		for _, r := range m.routes {
			r.renew()
		}
	case event.Kind == signaling.Joined:
		m.add(event.Member)
	case r == nil && event.Kind == signaling.Left:
		m.identify(id, "")
	case r == nil:
	case event.Kind == signaling.Signal:
		r.receiveSignal(event.Data)
	case event.Kind == signaling.Returned:
		r.renew()
	case event.Kind == signaling.Left && event.Member.Kicked:
		m.remove(id)
	case event.Kind == signaling.Left:
		// The member may have lost only the server, so its link is kept while it works.
		r.left = true
		// With a dedicated host the engine takes the news as final, so it waits for the link too.
		if !m.settings.Dedicated || !r.isUp() {
			m.disconnect(r)
		}
	}
}

func (m *mesh) disconnect(r *route) {
	if r.connected {
		r.connected = false
		m.in.Disconnect(lockstep.PeerID(r.member.ID))
	}
}

// strayed reports whether a page that meant to return to its room has come to another, by quick match.
func (m *mesh) strayed() bool { return m.place.Code != "" && m.place.Code != m.client().Room().Code }

// linksAll reports whether the room is so small that a link to each member is opened at once.
func (m *mesh) linksAll() bool {
	return !m.settings.Dedicated && m.settings.Players <= protocol.DefaultPlayers
}

func (m *mesh) introduce(member signaling.Member) {
	if member.Identity != "" {
		m.identify(lockstep.PeerID(member.ID), member.Identity)
	}
}

func (m *mesh) add(member signaling.Member) {
	m.introduce(member)
	id := lockstep.PeerID(member.ID)
	r := m.routes[id]
	switch {
	case member.ID == m.client().ID() || member.Spectator() && m.opts.Spectate:
		return
	case m.settings.Dedicated && !m.opts.Dedicated && !member.Dedicated:
		return
	case r == nil:
		r = m.newRoute(member)
		if m.linksAll() {
			r.openForGood()
		}
		m.mu.Lock()
		m.routes[id] = r
		m.mu.Unlock()
	case r.left:
		r.left = false
		r.renew()
	}
	if !r.connected {
		r.connected = true
		m.in.Connect(id)
	}
}

func (m *mesh) newRoute(member signaling.Member) *route {
	client := m.client()
	log := m.opts.Logger.With("peer", member.ID)
	r := &route{
		member: member, client: client, log: log, in: m.in, dropped: &m.dropped, closing: &m.closing,
		signals: rate.NewLimiter(signalsPerSecond, signalBurst), path: Server, holding: m.wary.Load() && !member.Spectator(),
	}
	r.config = rtc.Config{
		Offerer: client.ID() > member.ID,
		Signal: func(data []byte) {
			if client.Signal(member.ID, data) != nil {
				m.dropped.add("signal not sent") // the link will try again
			}
		},
		Servers: func() (servers []rtc.Server) {
			for _, server := range client.ICEServers() {
				servers = append(servers, rtc.Server(server))
			}
			return servers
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
	}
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
		if r.isHolding() && (!wary || seated(status.Seats, id)) {
			r.stopHolding()
		}
	}
}

// followPartners opens and closes links as the engine uses them, in a room too large to link all.
func (m *mesh) followPartners(partners map[lockstep.PeerID]bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for id, r := range m.routes {
		r.followUse(partners[id])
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
	m.disconnect(m.routes[id])
	m.routes[id].close()
	m.identify(id, "")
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

func (m *mesh) stir() {
	if m == nil {
		return
	}
	select {
	case m.stirred <- struct{}{}:
	default:
	}
}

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
