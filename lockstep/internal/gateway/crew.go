package gateway

import (
	"cmp"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/seating"
)

// A Candidate is one of a gateway's guests.
type Candidate struct {
	Peer    protocol.PeerID
	Trip    time.Duration
	IsAble  bool // to be a member now
	IsUnfit bool // it has lately lost or given up its place as one
}

// A Situation is how one member finds its match.
type Situation struct {
	Table  *seating.Table
	Roster *protocol.Roster
	Self   protocol.PeerID
	Guests []Candidate
	// IsIdle says that it confirms nothing, and IsStrained that it is hidden, or its uplink is full.
	IsIdle, IsStrained bool
}

// A Plan is what the member should do now.
type Plan struct {
	Promote   protocol.PeerID
	Dismiss   []protocol.PeerID
	StepsDown bool
}

// A Crew is one member's part in keeping enough fit members in the match, and sharing the guests among them.
type Crew struct {
	nominee, passedOver protocol.PeerID
	nominatedAt         time.Duration
	easyAt              time.Duration // when it was last not strained
	fullAt              time.Duration // when the match last had enough members, or their number changed
	unfitUntil          time.Duration
	wasIdle, hasBegun   bool

	members  int
	shedAt   time.Duration
	shedRest time.Duration
}

// Nominee returns the guest that may apply to be a member, or 0.
func (c *Crew) Nominee() protocol.PeerID { return c.nominee }

// IsUnfit reports whether new guests should go to other members.
func (c *Crew) IsUnfit(now time.Duration) bool { return now < c.unfitUntil }

// Review judges by the table, which every member has, so that only one promotes at a time.
func (c *Crew) Review(s Situation, now time.Duration) (plan Plan) {
	load, members := measure(&s), len(s.Roster.Members)
	if members >= load.wanted || members != c.members {
		c.fullAt = now
	}
	if members != c.members {
		c.members = members
		c.shedRest = protocol.ShedAfter
		c.shedAt = now + protocol.ShedAfter
	}
	if !s.IsStrained || !c.hasBegun {
		c.easyAt = now
	}
	c.hasBegun = true
	// The strain may end only because its guests have gone, so it stays unfit for a while.
	if now-c.easyAt > protocol.UnfitAfter {
		c.unfitUntil = now + protocol.UnfitFor
	}
	isUnfit := c.IsUnfit(now)
	// Its guests may be able to reach the members that it cannot.
	hasJustStopped := s.IsIdle && !c.wasIdle
	c.wasIdle = s.IsIdle
	if hasJustStopped {
		return Plan{Dismiss: peersOf(s.Guests)}
	}
	// The busiest member may have no guest that is fit, so the others step in after a while.
	isItsTurn := load.busiest == s.Self || now-c.fullAt > protocol.PromotionLife
	needsMember := members < load.wanted && isItsTurn || isUnfit && members <= load.wanted
	plan.Promote = c.nominate(&s, needsMember && members < protocol.MaxMembers && !s.IsIdle, now)
	switch {
	case s.IsIdle || plan.Promote != 0 || members == 1:
	case isUnfit:
		// If none of its own guests could take its place, the others must promote one of theirs. The host keeps
		// its role, and only gives up its guests.
		isReplaceable := members > protocol.FewestMembers || members == protocol.FewestMembers && load.guests > 0
		plan.StepsDown = isReplaceable && s.Roster.Host() != s.Self
		plan.Dismiss = c.shed(s.Guests, len(s.Guests), now)
	default:
		plan.Dismiss = c.shed(s.Guests, load.excess, now)
	}
	return plan
}

type load struct {
	guests  int
	wanted  int // members
	busiest protocol.PeerID
	excess  int // of this member's guests over its share
}

func measure(s *Situation) (l load) {
	// Each change of gateway delays a guest's inputs for a moment, so a small excess is borne.
	const tolerated = 2
	var loads [protocol.MaxMembers]int
	guests, members := 0, len(s.Roster.Members)
	for h := range s.Table.Playing {
		if s.Roster.Member(h.Peer) == nil {
			loads[h.Via]++
			guests++
		}
	}
	loadOf := func(m protocol.Member) (sum int) {
		for via := range m.Seats.All {
			sum += loads[via]
		}
		return sum
	}
	l.busiest = slices.MaxFunc(s.Roster.Members, func(a, b protocol.Member) int { return cmp.Compare(loadOf(a), loadOf(b)) }).Peer
	l.guests = guests
	l.wanted = max(protocol.FewestMembers, (guests+members+protocol.GuestsAMember)/(protocol.GuestsAMember+1))
	if share := (guests + members - 1) / members; len(s.Guests) > share+tolerated {
		l.excess = len(s.Guests) - share
	}
	return l
}

// nominate keeps to one guest for a while, and chooses the one with the shortest and steadiest round trip.
func (c *Crew) nominate(s *Situation, isNeeded bool, now time.Duration) protocol.PeerID {
	if c.nominee != 0 && now-c.nominatedAt > protocol.PromotionLife {
		c.passedOver = c.nominee
		c.nominee = 0
	}
	isHere := slices.ContainsFunc(s.Guests, func(g Candidate) bool { return g.Peer == c.nominee })
	if !isNeeded || !isHere || s.Roster.Member(c.nominee) != nil {
		c.nominee = 0
	}
	if !isNeeded || c.nominee != 0 {
		return c.nominee
	}
	cost := func(g Candidate) time.Duration {
		if g.Peer == c.passedOver {
			return protocol.LongestTrip + g.Trip
		}
		return g.Trip
	}
	// A poor member is better than too few.
	isDesperate := len(s.Roster.Members) < protocol.FewestMembers && now-c.fullAt > 2*protocol.PromotionLife
	fit := slices.DeleteFunc(slices.Clone(s.Guests), func(g Candidate) bool {
		return !g.IsAble || g.IsUnfit && !isDesperate || s.Roster.Member(g.Peer) != nil
	})
	if len(fit) > 0 {
		c.nominee = slices.MinFunc(fit, func(a, b Candidate) int { return cmp.Compare(cost(a), cost(b)) }).Peer
		c.nominatedAt = now
	}
	return c.nominee
}

// shed returns the newest of so many guests. It backs off, since the others may have no room for them.
func (c *Crew) shed(guests []Candidate, count int, now time.Duration) []protocol.PeerID {
	if count == 0 || now < c.shedAt {
		return nil
	}
	c.shedAt = now + c.shedRest
	c.shedRest = min(2*c.shedRest, protocol.UnfitFor)
	return peersOf(guests[len(guests)-count:])
}

func peersOf(guests []Candidate) (peers []protocol.PeerID) {
	for _, g := range guests {
		peers = append(peers, g.Peer)
	}
	return peers
}
