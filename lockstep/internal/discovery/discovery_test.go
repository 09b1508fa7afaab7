package discovery

import (
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const frameRate = 60

func TestWhichSideYields(t *testing.T) {
	side := func(match uint64, size uint8, seconds int, idle bool) protocol.Side {
		return protocol.Side{Stamp: protocol.Stamp{Match: match}, Started: true, Size: size, Frame: seconds * frameRate, Idle: idle}
	}
	lobby, provisional, unrelated := side(1, 9, 99, false), side(1, 9, 5, false), side(1, 1, 3600, true)
	lobby.Started = false
	provisional.Provisional, provisional.Salt = true, 5
	unrelated.Salt = 5
	late, rebuilt := side(1, 3, 60, false), side(2, 1, 60, false)
	late.Start = 58 * frameRate
	rebuilt.Origin = protocol.Rebuilt
	for name, sides := range map[string][2]protocol.Side{
		"a lobby":                                 {side(2, 1, 5, false), lobby},
		"a majority that has just woken":          {side(2, 1, 6, false), side(1, 3, 5, true)},
		"a majority that slept, and resumed":      {side(2, 1, 3600, false), side(1, 3, 20, false)},
		"the one that played less":                {side(2, 1, 3600, true), side(1, 1, 20, false)},
		"the smaller, if both played on":          {side(2, 2, 60, false), side(1, 1, 64, false)},
		"the one behind, at equal sizes":          {side(2, 2, 64, false), side(1, 2, 60, false)},
		"the higher id, at last":                  {side(1, 2, 60, false), side(2, 2, 60, false)},
		"one made for want of another":            {side(2, 1, 1, false), provisional},
		"an unrelated one that is idle":           {side(2, 1, 1, false), unrelated},
		"one that sat in its lobby meanwhile":     {side(2, 1, 60, false), late},
		"guests, if the members played on":        {side(3, 2, 55, false), rebuilt},
		"members that slept, if guests played on": {rebuilt, side(3, 2, 5, false)},
	} {
		assert.True(t, outranks(&sides[0], &sides[1], frameRate), name)
		assert.False(t, outranks(&sides[1], &sides[0], frameRate), name)
	}
}

// A testPeer is a room, and what its peer says of itself.
type testPeer struct {
	*Room
	self Self
}

func newPeer(id protocol.PeerID) *testPeer {
	return &testPeer{Room: NewRoom(&protocol.Post{Self: id}, protocol.Identity{FrameRate: frameRate}, protocol.Floats{Probe: 1})}
}

// newMember returns a peer that is alone in a started match, which has the peer's id.
func newMember(id protocol.PeerID, lineage uint64, frame int) *testPeer {
	p, stamp := newPeer(id), protocol.Stamp{Match: uint64(id)}
	p.self = Self{
		Role: protocol.Playing, Lineage: lineage, Load: protocol.Load{CanFeed: true},
		Roster: &protocol.Roster{Stamp: stamp, Members: []protocol.Member{{Peer: id}}},
		Side:   protocol.Side{Stamp: stamp, Started: true, Size: 1, Frame: frame},
	}
	return p
}

// tell hands one peer what another has sent it.
func (p *testPeer) tell(to *testPeer, now time.Duration) {
	for _, d := range slices.Clone(p.post.Drain()) {
		letter, _ := to.post.Open(p.post.Self, d.Data)
		switch m := letter.Message.(type) {
		case protocol.Hello:
			_ = to.OnHello(letter.From, &m, &to.self, now)
		case protocol.Answer:
			to.OnAnswer(letter.From, &m, now)
		}
	}
}

// asks has a member greet another, and returns whether it then yields.
func (p *testPeer) asks(other *testPeer) bool { return p.asksAt(other, 0) }

func (p *testPeer) asksAt(other *testPeer, now time.Duration) bool {
	p.Connect(other.post.Self, now)
	p.Watch(&p.self, func(protocol.PeerID) bool { return false }, now)
	p.tell(other, now)
	other.tell(p, now)
	return p.Yields(other.post.Self, &p.self, now) != nil
}

// settle has two members greet each other once a second. It returns the first to yield, or nil, and when.
func settle(a, b *testPeer) (*testPeer, time.Duration) {
	for now := time.Second; now < time.Minute; now += time.Second {
		if a.asksAt(b, now) {
			return a, now
		}
		if b.asksAt(a, now) {
			return b, now
		}
	}
	return nil, 0
}

func TestABetterSideThatIsNotBelievedYieldsInstead(t *testing.T) {
	made, provisional := newMember(1, 7, 0), newMember(2, 8, 9000)
	provisional.self.Side.Provisional = true
	yielded, took := settle(made, provisional)
	assert.Same(t, provisional, yielded)
	assert.Greater(t, took, protocol.LongestStandoff)

	yielded, _ = settle(newMember(1, 7, 0), newMember(2, 8, 9000))
	assert.Nil(t, yielded, "a stranger gains nothing by waiting")

	behind, busy := newMember(1, 7, 0), newMember(2, 7, 9000)
	busy.self.Load.CanFeed = false
	yielded, _ = settle(behind, busy)
	assert.Nil(t, yielded, "a better side that cannot feed yet is waited for")
}

func TestAProvisionalMatchHeedsAnybodyWhileAPlayerIsUnaccountedFor(t *testing.T) {
	newPair := func(undecided protocol.PeerID) *testPeer {
		p := newMember(1, 7, 0)
		p.self.Side.Provisional = true
		p.self.Roster.Members = append(p.self.Roster.Members, protocol.Member{Peer: 2})
		p.doubts.add(undecided, true, 0)
		return p
	}
	assert.False(t, newPair(2).asks(newMember(9, 8, 0)), "that player has come")
	assert.True(t, newPair(3).asks(newMember(9, 8, 0)), "a newcomer may have taken over that player's match")
	assert.False(t, newPair(3).asksAt(newMember(9, 8, 0), protocol.DoubtLife), "but not for ever")

	pair := newPair(3)
	require.False(t, pair.asks(newPeer(3)))
	assert.False(t, pair.asks(newMember(9, 8, 0)), "that player has said that it has no match")
}

func TestMembersTakeAGuestsWordOnlyIfTheyWereAway(t *testing.T) {
	for _, wasAway := range []bool{false, true} {
		member, guest := newMember(1, 7, 0), newMember(9, 8, 9000)
		member.self.Side.Size = 3
		member.self.WasGuest = func(protocol.PeerID) bool { return true }
		member.self.WasAway = wasAway
		guest.self.Side.Origin = protocol.Rebuilt
		assert.Equal(t, wasAway, member.asks(guest))
	}
}

func TestAGuestRebuildsSoonIfItsLastMemberHasNoMatch(t *testing.T) {
	guest, former := newPeer(5), newPeer(3)
	guest.Connect(3, 0)
	guest.Members = []protocol.PeerID{3}
	seeker := Seeker{Self: Self{Resumes: true}, HadMatch: true, IsGuest: true, Patience: protocol.Patience}
	var d Decision
	s, now := guest.Search(0), time.Duration(0)
	for ; d == (Decision{}); now += 100 * time.Millisecond {
		d = s.Tick(&seeker, now)
		guest.tell(former, now)
		former.tell(guest, now)
	}
	assert.True(t, d.Create)
	assert.Less(t, now, protocol.DesertedWait+time.Second)
}

func TestAStartedMatchYieldsOnlyToItsOwnKin(t *testing.T) {
	assert.True(t, newMember(1, 7, 0).asks(newMember(2, 7, 9000)))
	assert.False(t, newMember(1, 7, 9000).asks(newMember(2, 7, 0)))
	assert.False(t, newMember(1, 7, 0).asks(newMember(2, 8, 9000)), "a stranger may claim anything")

	host := newMember(1, 7, 0)
	host.self.Roster.Departed = []protocol.Departure{{Peer: 2}}
	host.self.Roster.Banned = protocol.Bans{{}}
	assert.False(t, host.asks(newMember(2, 7, 9000)), "so may a kicked player")
}

func TestSidesThatInviteEachOtherDoNotSwap(t *testing.T) {
	a, b := newMember(1, 7, 9000), newMember(2, 7, 0)
	require.True(t, b.asks(a))
	b.self.Side.Frame = 20_000
	require.False(t, a.asks(b))
}

func TestAStrangerCannotKeepASideFromYielding(t *testing.T) {
	member := newMember(1, 7, 5000)
	require.False(t, newMember(9, 8, 0).asks(member))
	require.True(t, member.asks(newMember(2, 7, 9000)))
}

func TestWhatASearchDecides(t *testing.T) {
	search := func(seeker Seeker, other *testPeer) (d Decision, took time.Duration) {
		p := newPeer(5)
		p.Connect(3, 0)
		s := p.Search(0)
		for ; d == (Decision{}) && took < time.Minute; took += 100 * time.Millisecond {
			d = s.Tick(&seeker, took)
			if other != nil {
				p.tell(other, took)
				other.tell(p, took)
			}
		}
		return d, took
	}
	d, _ := search(Seeker{}, newMember(3, 7, 0))
	assert.EqualValues(t, 3, d.Enter.Peer)

	d, took := search(Seeker{}, newPeer(3))
	assert.True(t, d.Create)
	assert.Greater(t, took, 2*protocol.AnswerWait, "the lower id had its chance first")

	d, _ = search(Seeker{}, nil)
	assert.ErrorIs(t, d.Err, protocol.ErrNoAnswer)

	d, _ = search(Seeker{HadMatch: true, Patience: time.Hour}, newPeer(3))
	assert.ErrorIs(t, d.Err, protocol.ErrAbandoned)

	exacting := newMember(3, 7, 0)
	exacting.floats = protocol.Floats{Exact: true, NeedsExact: true}
	d, _ = search(Seeker{}, exacting)
	assert.ErrorIs(t, d.Err, protocol.ErrMismatch)
}

func TestAStrangersRequestsAreLimited(t *testing.T) {
	p, allowed := newPeer(1), 0
	for now := time.Duration(0); now < 10*time.Second; now += time.Millisecond {
		if p.Allow(9, now) {
			allowed++
		}
	}
	assert.InDelta(t, protocol.RequestBurst+int(10*time.Second/protocol.RequestCost), allowed, 2)
	assert.True(t, p.Allow(8, 10*time.Second), "another is not charged for them")
}
