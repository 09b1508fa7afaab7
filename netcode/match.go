package netcode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/wire"
)

// ErrNotInRoom is the error for changing a room before it has been entered, or without Join.
var ErrNotInRoom = errors.New("netcode: this match is not in a room; with Join, wait until its Status has the room's code")

// Match is one peer's part in a match, with states S and inputs I. Its methods
// are safe for concurrent use, but Step must not call them. None but Close
// waits for the network.
type Match[S, I any] struct {
	secret     string
	frame      time.Duration
	dedicated  bool
	inbox      *inbox
	mesh       *mesh // nil without Join
	steward    steward
	identities identities
	in, out    detour
	recording  *spool
	panel      panel
	stop       context.CancelFunc
	terminated chan struct{}

	mu         sync.Mutex
	engine     *lockstep.Engine[S, I]
	unstored   *lockstep.Engine[S, I] // takes its place if a page's stored match turns out to be of no use
	entered    bool
	busy       bool  // the engine has had work since the steward was last told that it rests
	err        error // why the match has ended for this peer
	batch      batch
	unattended time.Duration // for how long the driver has run since Update last returned
}

// Update gives the match the present input of each local player, and runs the
// frames that are due, which may be none or several. Call it at any rate. It is
// the only method that calls Step. A spectator and a dedicated host give no inputs.
//
// The events are what Step emitted and what happened to the seats, each once.
// They are valid until the next Update. After an error that ends the match,
// whose Phase is then Failed or Closed, every call returns that error.
func (m *Match[S, I]) Update(inputs ...I) ([]lockstep.Event, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.collect() {
		return nil, m.err
	}
	began := m.inbox.now()
	hasReturned := false
	defer func() {
		// Step has panicked. The replay shows that frame, if it is written before the process dies.
		if !hasReturned {
			_ = m.recording.finish()
		}
	}()
	events, err := m.engine.Update(began, inputs...)
	hasReturned = true
	m.engine.TimeUpdate(began, m.inbox.now())
	m.unattended = 0
	m.flush()
	m.reportRest()
	if m.dropStoredMatch() {
		return nil, nil
	}
	err = cmp.Or(m.err, err)
	m.panel.tell(events, err)
	return events, err
}

// View returns the two newest states, and how far from prev to next, 0 to 1, the
// picture should be now. They are never nil. They are read-only, and stay as
// they are until the next Update.
func (m *Match[S, I]) View() (prev, next *S, t float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.View(m.inbox.now())
}

// UntilDue returns how long a loop with no screen should sleep before its next Update.
func (m *Match[S, I]) UntilDue() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.entered || m.err != nil {
		return m.frame
	}
	return max(0, m.engine.Deadline()-m.inbox.now())
}

// Phase returns the Status's phase.
func (m *Match[S, I]) Phase() lockstep.Phase { return locked(m, m.phase) }

func (m *Match[S, I]) phase() lockstep.Phase {
	switch {
	case m.err == nil:
		return m.engine.Phase()
	case errors.Is(m.err, lockstep.ErrLeft):
		return lockstep.Closed
	}
	return lockstep.Failed
}

// Frame returns the number of the next frame to run, from 0 in each round.
func (m *Match[S, I]) Frame() int {
	return locked(m, func() int { return m.engine.Frame() })
}

// Confirmed returns the newest saved state that no rollback can change, and the
// frame that it comes before, or -1 before the start. It is valid as View's are.
func (m *Match[S, I]) Confirmed() (frame int, state *S) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.Confirmed()
}

// Checksum returns that of the confirmed state before a frame, if it is one of
// the last 1,024 taken. See Options.ChecksumEvery.
func (m *Match[S, I]) Checksum(frame int) (sum uint64, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.Checksum(frame)
}

// LastPacket returns the last input packet sent, split into its bit fields.
func (m *Match[S, I]) LastPacket() []lockstep.PacketField {
	return locked(m, func() []lockstep.PacketField { return m.engine.LastPacket() })
}

// Secret returns the text to store, and to pass as Options.Secret after a
// restart. Whoever has it can take this peer's seats.
func (m *Match[S, I]) Secret() string { return m.secret }

// Send sends a command, of a type in Options.Messages, from the first local
// player. Every peer's Step sees it once, on the same frame.
func (m *Match[S, I]) Send(command wire.Message) error { return m.SendAs(0, command) }

// SendAs is Send for the player with that index in Options.Local.
func (m *Match[S, I]) SendAs(local int, command wire.Message) error {
	return m.try(func() error { return m.engine.Send(local, command) })
}

// SetReady says whether this peer's players are ready to leave the lobby.
func (m *Match[S, I]) SetReady(ready bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.engine.SetReady(ready)
}

// Rematch asks for another round on the same links, once the Phase is Over. It
// starts when all who are here have asked, if they are at least Options.Players.
// With fewer, or with Options.Lobby, the host must also call Start.
// SetReady(false) takes it back.
func (m *Match[S, I]) Rematch() { m.SetReady(true) }

// Start starts the match with whoever is there. It fails unless this peer is
// the host and the others are ready.
func (m *Match[S, I]) Start() error {
	return m.try(func() error { return m.engine.Start() })
}

// Kick removes the peer in a seat, on one frame for everyone, and bans it from
// the room, as a spectator too. Every other peer with its verified identity goes
// with it, unless that is the host's own. Only the host may.
func (m *Match[S, I]) Kick(seat int) error {
	return m.try(func() error {
		status := m.status()
		if err := m.engine.Kick(seat); err != nil {
			return err
		}
		client := m.mesh.client()
		if client == nil {
			return nil
		}
		kicked := status.Seats[seat]
		m.steward.request(client, func(s *steward) { s.kicks = append(s.kicks, signaling.MemberID(kicked.Holder)) })
		self, _ := status.Room.Member(client.ID())
		if kicked.Identity == "" || kicked.Identity == self.Identity {
			return nil
		}
		// A server that has restarted no longer knows who had a kept seat.
		m.steward.request(client, func(s *steward) { s.bans = append(s.bans, kicked.Identity) })
		for i, other := range status.Seats {
			if other.Identity == kicked.Identity && other.Holder != kicked.Holder {
				_ = m.engine.Kick(i) // it fails only for a seat that is not another peer's
			}
		}
		return nil
	})
}

// SetClosed closes the match to new players, or opens it. Spectators, and
// players whose seats are kept, are still let in. Only the host may.
func (m *Match[S, I]) SetClosed(closed bool) error {
	return m.try(func() error { return m.engine.SetClosed(closed) })
}

// SetPublic puts the room in its game's list, or takes it out of both the list
// and quick match. Only the host and the room's creator may.
func (m *Match[S, I]) SetPublic(public bool) error {
	return m.changeRoom(func(s *steward) { s.public = &public })
}

// SetDetails replaces the text that the list shows with the room. Only the
// host and the room's creator may.
func (m *Match[S, I]) SetDetails(details string) error {
	if err := protocol.CheckDetails(details); err != nil {
		return err
	}
	return m.changeRoom(func(s *steward) { s.details = &details })
}

func (m *Match[S, I]) changeRoom(note func(*steward)) error {
	client := m.mesh.client()
	switch {
	case client == nil:
		return ErrNotInRoom
	case client.Err() != nil:
		return client.Err()
	case !client.Created() && !m.Status().Host:
		return fmt.Errorf("netcode: %w", lockstep.ErrNotHost)
	}
	m.steward.request(client, note)
	return nil
}

// SetLink replaces Options.Link. The zero value takes the simulated link away.
func (m *Match[S, I]) SetLink(link netsim.Conditions) {
	m.out.set(link)
	m.in.set(link.Reverse())
}

// Close gives up this peer's seats, sends what the others still need, finishes
// the recording, and frees everything. It takes a few round trips, or about
// three seconds if nobody answers, and waits for the writer in Options.Record
// unless that takes nothing for five seconds.
// It returns the recording's error, if any.
func (m *Match[S, I]) Close() error {
	m.stop()
	<-m.terminated
	return m.recording.finish()
}

// try runs a request to the engine, unless the match has ended.
func (m *Match[S, I]) try(request func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil {
		return m.err
	}
	m.busy = true // even if the next Update does all that is asked
	m.mesh.stir()
	return request()
}

func locked[S, I, T any](m *Match[S, I], get func() T) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return get()
}
