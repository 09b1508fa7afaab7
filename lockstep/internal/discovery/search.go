package discovery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A Seeker is a peer with no match, and what it has had so far.
type Seeker struct {
	Self
	// HadMatch says that it has been in a started match, or has watched any. It then makes no new one.
	HadMatch bool
	// IsGuest says that its match has gateways, so that guests can make it again.
	IsGuest bool
	// Patience is how long such a peer looks for its match.
	Patience time.Duration
	// IsBusy says that it still has frames to show, so there is no hurry to fail.
	IsBusy bool
	// Prefers is a feeder from which it has part of a snapshot, or 0.
	Prefers protocol.PeerID
}

// A Decision is the outcome of a search so far. The zero value means to go on.
type Decision struct {
	Enter  *Feeder
	Create bool
	Err    error
}

// A Search looks for a match to enter, decides to make one if there is none, or gives up.
type Search struct {
	room       *Room
	since      time.Duration
	foundAt    time.Duration // when it first saw a match, or 0
	desertedAt time.Duration // since when nobody in the room has had one, or 0
}

// Search starts one.
func (r *Room) Search(now time.Duration) *Search {
	for _, n := range r.neighbours {
		n.greetAt = min(n.greetAt, now)
		n.isSought = false
	}
	return &Search{room: r, since: now}
}

// A survey sorts the neighbours by their answers.
type survey struct {
	feeders       []*neighbour // of the best match
	spectators    int          // of that match
	unfed         bool         // there is a member that cannot feed
	seekers       []protocol.PeerID
	rivals        []protocol.PeerID // those of them that could make the match as well as this peer
	awaitsResumer bool              // one of them has a saved match to make, and this peer has none
	silent        []*neighbour      // or known to be in a match that this peer cannot reach
	mismatch      *neighbour
}

func (r *Room) survey(self *Self, now time.Duration) (s survey) {
	var best *neighbour
	for _, n := range r.neighbours {
		a := n.fresh(now)
		switch {
		case a == nil && (n.isSpectator() || n.hasLeft || !n.isSought):
			// Its silence holds nobody up.
		case a != nil && n.mismatch != nil:
			if s.mismatch == nil || a.Role == protocol.Playing {
				s.mismatch = n
			}
		case a == nil || a.Role == protocol.Watching || a.Role == protocol.Entering:
			s.silent = append(s.silent, n)
		case a.Role == protocol.Seeking:
			s.seekers = append(s.seekers, n.peer)
			s.awaitsResumer = s.awaitsResumer || a.Resumes && !self.Resumes
			if a.Resumes || !self.Resumes {
				s.rivals = append(s.rivals, n.peer)
			}
		case a.Side == nil || r.Shape == protocol.Dedicated && !n.isSought:
		case !a.Load.CanFeed:
			s.unfed = true
		case best == nil || r.isBetter(n, best, self):
			best = n
		}
	}
	for _, n := range r.neighbours {
		a := n.fresh(now)
		if best == nil || a == nil || a.Side == nil || a.Side.Match != best.answer.Side.Match {
			continue
		}
		s.spectators += int(a.Load.Spectators)
		if a.Load.CanFeed && r.isKin(n.peer, a.Side, self) == r.isKin(best.peer, best.answer.Side, self) {
			s.feeders = append(s.feeders, n)
		}
	}
	return s
}

// isBetter ranks two neighbours' matches. A peer that has lost its seat prefers its own match to any other.
func (r *Room) isBetter(a, b *neighbour, self *Self) bool {
	// One that has failed again and again may only be claiming to have a match.
	if sound := prefer(a.failures < protocol.MaxBadFeeds, b.failures < protocol.MaxBadFeeds); sound != 0 {
		return sound > 0
	}
	if kin := prefer(r.isKin(a.peer, a.answer.Side, self), r.isKin(b.peer, b.answer.Side, self)); kin != 0 {
		return kin > 0
	}
	return outranks(a.answer.Side, b.answer.Side, r.identity.FrameRate)
}

// Tick greets the neighbours, and decides what their answers allow.
func (s *Search) Tick(seeker *Seeker, now time.Duration) Decision {
	every := protocol.GreetEagerly
	if now-s.since > protocol.EagerFor {
		every = protocol.GreetCalmly
	}
	s.choose(now)
	for _, n := range s.room.neighbours {
		if n.isSought && n.isMute(now) && len(s.room.neighbours) > protocol.SmallRoom {
			s.room.greet(n, &seeker.Self, protocol.GreetOutsiders, now)
		} else if n.isSought {
			s.room.greet(n, &seeker.Self, every, now)
		}
	}
	found := s.room.survey(&seeker.Self, now)
	decision := s.decide(&found, seeker, now)
	if decision.Enter != nil || decision.Create {
		for _, n := range found.silent {
			s.room.doubts.add(n.peer, n.fresh(now) == nil, now)
		}
		for _, peer := range found.seekers {
			s.room.doubts.add(peer, false, now)
		}
	}
	return decision
}

func (s *Search) decide(found *survey, seeker *Seeker, now time.Duration) Decision {
	if len(found.feeders) > 0 {
		s.foundAt = cmp.Or(s.foundAt, now)
		if len(found.silent) > 0 && now-s.foundAt < protocol.GatherFor {
			return Decision{}
		}
		return s.enter(found, seeker)
	}
	if found.unfed || len(found.silent) > 0 || seeker.IsGuest && (seeker.Resumes || found.awaitsResumer) {
		s.desertedAt = 0
	} else {
		s.desertedAt = cmp.Or(s.desertedAt, now)
	}
	switch {
	case seeker.IsGuest && s.rebuilds(found, seeker, now):
		return Decision{Create: true}
	case seeker.HadMatch:
		return Decision{Err: s.giveUp(found, seeker, now)}
	case found.mismatch != nil && s.isMismatchFinal(found, now):
		return Decision{Err: found.mismatch.mismatch}
	}
	return s.createOrWait(found, seeker, now)
}

// choose marks the neighbours whose answers this search needs. In a large room, greeting all would cost
// every peer as much as the match does, and anybody in a match with guests can name its members.
func (s *Search) choose(now time.Duration) {
	r := s.room
	// Members that it knows get the first chance, so that a change of gateway greets nobody else.
	onlyMembers := r.Shape == protocol.Dedicated || len(r.Members) > 0 && now-s.since < protocol.AnswerLife
	isSmall := len(r.neighbours) <= protocol.SmallRoom
	answering := 0
	for _, n := range slices.SortedFunc(slices.Values(r.neighbours), func(a, b *neighbour) int { return cmp.Compare(a.peer, b.peer) }) {
		isNamed := n.namedAt != 0 && now-n.namedAt < protocol.AnswerLife && r.Shape != protocol.Dedicated
		isLow := answering < protocol.LowestGreeted && !n.hasLeft && !n.isSpectator()
		if !n.isSought {
			n.soughtAt = now
		}
		n.isSought = isNamed || slices.Contains(r.Members, n.peer) || !onlyMembers && (isSmall || isLow)
		if isLow && !n.isMute(now) {
			answering++
		}
	}
}

// rebuilds reports whether a guest should make its match again, since no member is left to ask.
func (s *Search) rebuilds(found *survey, seeker *Seeker, now time.Duration) bool {
	r, searched := s.room, now-s.since
	isElsewhere := slices.ContainsFunc(found.silent, func(n *neighbour) bool { return n.fresh(now) != nil })
	if !seeker.Resumes || found.unfed || isElsewhere || slices.ContainsFunc(found.rivals, func(peer protocol.PeerID) bool { return peer < r.post.Self }) {
		return false
	}
	mayBeMember := func(peer protocol.PeerID) bool {
		return peer != r.post.Self && !r.HasLeft(peer) && !slices.Contains(found.seekers, peer)
	}
	if !slices.ContainsFunc(r.Members, mayBeMember) {
		return searched > protocol.DesertedWait
	}
	// One that can reach nobody at all is most likely the one that is cut off.
	return searched > protocol.Patience && len(found.seekers) > 0
}

// isMismatchFinal reports whether there is nobody left with whom this peer might yet play.
func (s *Search) isMismatchFinal(found *survey, now time.Duration) bool {
	hasHeardAll := len(found.silent) == 0 || now-s.since > protocol.AnswerWait
	return found.mismatch.answer.Role == protocol.Playing || len(found.rivals) == 0 && hasHeardAll
}

// createOrWait is for a peer that has had no match, and sees none.
func (s *Search) createOrWait(found *survey, seeker *Seeker, now time.Duration) Decision {
	searched := now - s.since
	// A neighbour gets its full time to answer, however late it came, but a stream of them cannot stall this peer.
	shortest, longest := searched, time.Duration(0)
	for _, n := range found.silent {
		silence := min(searched, now-n.idleAt)
		shortest = min(shortest, silence)
		longest = max(longest, silence)
	}
	overdue := longest > 3*protocol.AnswerWait || longest > protocol.AnswerWait && shortest > protocol.AnswerWait
	isSpectator := seeker.Role.IsSpectator()
	switch {
	case found.unfed || len(found.silent) > 0 && !overdue:
		return Decision{}
	case overdue && (isSpectator || len(found.rivals) == 0):
		return Decision{Err: noAnswer(found.silent, protocol.AnswerWait)}
	case isSpectator:
		return Decision{}
	case len(found.rivals) == 0:
		return Decision{Create: searched >= protocol.LonelyWait}
	}
	// The lowest id makes the match. If that peer never does, something is holding it up.
	isLowest := s.room.post.Self < slices.Min(found.rivals) && !found.awaitsResumer
	return Decision{Create: isLowest || searched > 2*protocol.AnswerWait}
}

// giveUp returns why a peer that has lost its match should stop looking for it, or nil.
func (s *Search) giveUp(found *survey, seeker *Seeker, now time.Duration) error {
	patience := seeker.Patience
	// Another guest may be about to make the match again, and may have lost it later than this one.
	if seeker.IsGuest && len(found.seekers) > 0 {
		patience = max(patience, 2*protocol.Patience)
	}
	switch {
	case seeker.IsBusy:
	case s.desertedAt != 0 && now-s.desertedAt > protocol.DesertedWait:
		return protocol.ErrAbandoned
	case s.desertedAt == 0 && now-s.since > patience: // Otherwise all have answered, and the reason will soon be sure.
		return noAnswer(found.silent, patience)
	}
	return nil
}

func noAnswer(silent []*neighbour, waited time.Duration) error {
	who := "any peer that can send the match"
	if len(silent) > 0 {
		who = fmt.Sprintf("peer %d", silent[0].peer)
	}
	if len(silent) > 1 {
		who += fmt.Sprintf(" or %d others", len(silent)-1)
	}
	return fmt.Errorf("%w from %s in %v; check that its game is running and that the network lets it through", protocol.ErrNoAnswer, who, waited)
}

// enter chooses the feeder with the least to do.
func (s *Search) enter(found *survey, seeker *Seeker) Decision {
	if seeker.Role.IsSpectator() && !seeker.HadMatch && found.spectators >= found.feeders[0].answer.Side.Shape.Spectators() {
		return Decision{Err: protocol.ErrNoMoreSpectators}
	}
	// Peers that arrive together see the same loads, so each adds a little noise of its own.
	cost := func(n *neighbour) uint64 {
		const noise = 256
		if n.peer == seeker.Prefers {
			return 0
		}
		load := uint64(n.answer.Load.Feeds)/2 + uint64(n.failures)*protocol.MaxFeeds
		return 1 + load*noise + protocol.Scramble(uint64(n.peer)<<32|uint64(s.room.post.Self))%noise
	}
	cheapest := slices.MinFunc(found.feeders, func(a, b *neighbour) int { return cmp.Compare(cost(a), cost(b)) })
	return Decision{Enter: cheapest.feeder()}
}
