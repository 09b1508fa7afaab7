package chaos

import (
	"fmt"
	"slices"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
)

// A record is what one peer has confirmed since it was last reset.
//
// A peer that is cut off may confirm frames that the others never will, so not
// all records must agree. Those of peers that sit in the same epoch must, over
// all that they confirmed in it or before.
type record struct {
	last   claim // with a zero round if there is none
	claims []claim
	epoch  epoch // to which it has been held
	bound  int   // for this many of its claims
}

// A claim says that a frame of a round was reached with some hash.
type claim struct {
	round uint64
	frame int
	hash  uint32
}

// orders says what became of one peer's commands, with a bit for each.
type orders struct {
	sent, lost uint32
	early      uint32 // landed before the round began, and so came as events

	// A loss is reported for the match that the peer sits in next. Another side
	// of a split, which it joins later still, may have applied the command.
	seatedIn             uint64
	lostHere, lostBefore uint32
}

func (o *orders) sit(match uint64) {
	if match != o.seatedIn {
		o.seatedIn, o.lostBefore = match, o.lostBefore|o.lostHere
	}
	o.lostHere = o.lost
}

// A canon holds what the members of an epoch have claimed of a round, by frame.
type canon map[chapter][]binding

type chapter struct {
	epoch
	round uint64
}

type binding struct {
	hash uint32
	by   lockstep.PeerID
}

// watch checks a peer after each of its ticks.
func (r *run[R]) watch(peer *locksteptest.Peer[ledger[R], key[R]], events []lockstep.Event) {
	p := r.processes[peer.Config.Self-1]
	if r.trace != nil {
		r.describe(p)
	}
	r.watchSeat(p)
	for _, event := range events {
		r.judge(p, event)
		r.hear(p, event)
	}
	p.Events = p.Events[:0]
	if p.Err != nil && p.failure == nil {
		r.fail(p)
	}
	if frame, state := p.Confirmed(); p.failure == nil && frame >= 0 && (frame != p.last.frame || state.Round != p.last.round || uint32(state.Hash) != p.last.hash) {
		r.confirm(p, frame, state)
	}
}

func (r *run[R]) hear(p *process[R], event lockstep.Event) {
	if event.Fate != lockstep.Heard {
		return
	}
	switch e := event.Value.(type) {
	case lockstep.Reset:
		p.record = record{}
		r.tally["resets"]++
	case lockstep.Desync:
		r.violate(Diverged, "peer %d reports a desync: %v", p.Config.Self, e)
	case lockstep.CommandLost:
		o := e.Message.(order)
		if (p.sent&^p.lost)>>o.Number&1 == 0 {
			r.violate(Misapplied, "peer %d is told of losing command %d twice, or never sent it", p.Config.Self, o.Number)
		}
		p.lost |= 1 << o.Number
		if status := p.Status(); hasSeat(&status) {
			p.sit(status.Match)
		}
		r.tally["commands lost"]++
		event.Value = fmt.Sprintf("lost command %d", o.Number)
	case lockstep.Command:
		// Its sender may have been cut off by then, and return by a snapshot.
		o := e.Message.(order)
		r.processes[o.Sender].early |= 1 << o.Number
	case lockstep.Ended:
		r.tally["ends"]++
	}
	if _, isBeat := event.Value.(beat); r.trace != nil && !isBeat {
		r.log("peer %d hears %T %.120s of frame %d", p.Config.Self, event.Value, fmt.Sprintf("%+v", event.Value), event.Frame)
	}
}

func (r *run[R]) confirm(p *process[R], frame int, state *ledger[R]) {
	self, first := p.Config.Self, frame
	if state.Round == p.last.round {
		first = max(p.last.frame+1, frame-trailLength+1)
		if frame <= p.last.frame || frame-p.last.frame < trailLength && state.Trail[p.last.frame%trailLength] != p.last.hash {
			r.violate(TookBack, "peer %d had confirmed frame %d, and with no reset has a frame %d that does not follow from it", self, p.last.frame, frame)
		}
	}
	if int(state.Frame) != frame {
		r.violate(Misapplied, "peer %d gives the state of frame %d as that of %d", self, state.Frame, frame)
	}
	if state.Fault != "" {
		r.violate(Misapplied, "peer %d confirmed a fault at %s", self, state.Fault)
	}

	for ; first <= frame; first++ {
		p.last = claim{state.Round, first, state.Trail[first%trailLength]}
		p.claims = append(p.claims, p.last)
	}
	if p.Config.Spectate {
		return
	}
	r.checkResumed(p, frame, state)
	status := p.Status()
	if hasSeat(&status) {
		p.sit(status.Match)
	}
	// A guest is held to its gateway's epoch at the end, since until then it may be about to be reset.
	if isMember(&status) {
		r.checkRoster(p, &status)
		r.bind(p, epoch{status.Match, status.Epoch})
	}
}

func hasSeat(s *lockstep.Status) bool {
	for i := range s.Seats {
		if s.Seats[i].Local {
			return true
		}
	}
	return false
}

func hasGuests(s *lockstep.Status) bool { return s.Dedicated || len(s.Seats) > meshSeats }

func isMember(s *lockstep.Status) bool {
	return s.Host || s.Epoch > 0 && (hasGuests(s) || hasSeat(s)) && s.Phase != lockstep.Connecting && s.Phase != lockstep.Syncing
}

type (
	epoch struct {
		match  uint64
		number int
	}
	roster [meshSeats]lockstep.PeerID
)

// checkRoster requires all who ever sit in an epoch to have the same roster, even those that are cut off.
func (r *run[R]) checkRoster(p *process[R], status *lockstep.Status) {
	if !hasSeat(status) || hasGuests(status) {
		return
	}
	var seats roster
	for i, seat := range status.Seats {
		seats[i] = seat.Peer
	}
	// Swaps of seats are the log's business, and not the roster's.
	slices.Sort(seats[:])
	e := epoch{status.Match, status.Epoch}
	if known, ok := r.rosters[e]; !ok {
		r.rosters[e] = seats
	} else if known != seats {
		r.violate(Diverged, "peer %d has roster %v in epoch %d, which was decided as %v", p.Config.Self, seats, e.number, known)
	}
}

// bind holds a peer's claims against those of an epoch's members.
func (r *run[R]) bind(p *process[R], e epoch) {
	if e != p.epoch {
		p.epoch, p.bound = e, 0
	}
	for _, c := range p.claims[p.bound:] {
		frames := r.canon[chapter{e, c.round}]
		if c.frame >= len(frames) {
			frames = append(frames, make([]binding, c.frame+256-len(frames))...)
			r.canon[chapter{e, c.round}] = frames
		}
		switch known := &frames[c.frame]; {
		case known.by == 0:
			*known = binding{c.hash, p.Config.Self}
		case known.hash != c.hash:
			r.violate(Diverged, "peers %d and %d differ at frame %d, in epoch %d of match %x", known.by, p.Config.Self, c.frame, e.number, e.match)
		default:
			r.compared++
		}
	}
	p.bound = len(p.claims)
}
