package lockstep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

const (
	greetEagerly = 80 * time.Millisecond
	greetCalmly  = 250 * time.Millisecond
	eagerFor     = 2 * time.Second
	gatherFor    = 60 * time.Millisecond // more answers, after the first with a match
	answerWait   = 10 * time.Second
	lonelyWait   = time.Second // before a player alone in a room makes the match
	desertedWait = 3 * time.Second
)

// A survey sorts the neighbours by their answers.
type survey struct {
	feeders  []*neighbour // of the best match
	closed   bool         // there is a match, but nobody in it can feed
	started  bool         // that match has
	rivals   []PeerID     // players that are searching too
	silent   []PeerID     // or known to be in a match that this peer cannot reach
	mismatch *neighbour
	watchers int // spectators of the best match
}

func (d *door) survey(now time.Duration) (s survey) {
	var best *matchInfo
	for _, n := range d.neighbours {
		switch a := n.fresh(now); {
		case a == nil && n.answer != nil && (n.answer.Role == waiting || n.answer.Role == watching):
			// A spectator that has fallen silent holds nobody up.
		case n.mismatch != nil && a != nil:
			if s.mismatch == nil || a.Role == seated {
				s.mismatch = n
			}
		case a == nil || a.Role == watching || a.Role == entering:
			s.silent = append(s.silent, n.peer)
		case a.Role == seeking:
			s.rivals = append(s.rivals, n.peer)
		case a.Match != nil && !a.Match.CanFeed:
			s.closed, s.started = true, s.started || a.Match.Started
		case a.Match != nil && (best == nil || a.Match.compare(best) < 0):
			best = a.Match
		}
	}
	for _, n := range d.neighbours {
		if a := n.fresh(now); best != nil && a != nil && a.Match != nil && a.Match.Match == best.Match {
			if s.watchers += int(a.Match.Spectators); a.Match.CanFeed {
				s.feeders = append(s.feeders, n)
			}
		}
	}
	return s
}

// search looks for a match to enter, makes one if there is none, or gives up.
func (e *Engine[S, I]) search() {
	d, now := &e.door, e.uptime
	searched, every := now-d.searchedFrom, greetEagerly
	if searched > eagerFor {
		every = greetCalmly
	}
	for _, n := range d.neighbours {
		e.greet(n, every)
	}
	s := d.survey(now)
	if len(s.feeders) > 0 {
		if d.foundAt = cmp.Or(d.foundAt, now); len(s.silent) == 0 || now-d.foundAt >= gatherFor {
			e.enter(&s)
		}
		return
	}
	if s.closed || len(s.silent) > 0 {
		d.deserted = 0
	} else {
		d.deserted = cmp.Or(d.deserted, now)
	}
	switch {
	case s.started && e.cfg.Unsaved:
		e.fail(sim.ErrUnsavedEntry)
	case e.started() || e.cfg.Spectate && d.match != 0:
		e.searchAgain(&s, searched)
	case s.mismatch != nil && (s.mismatch.answer.Role == seated || len(s.rivals) == 0 && (len(s.silent) == 0 || searched > answerWait)):
		e.fail(s.mismatch.mismatch)
	default:
		e.searchFirst(&s, searched)
	}
}

// searchFirst is for a peer that has not been in a started match.
func (e *Engine[S, I]) searchFirst(s *survey, searched time.Duration) {
	d, now := &e.door, e.uptime
	// A neighbour gets its full time to answer, however late it came, but a stream of them cannot stall this peer.
	shortest, longest := searched, time.Duration(0)
	for _, peer := range s.silent {
		silence := min(searched, now-d.find(peer).idleAt)
		shortest, longest = min(shortest, silence), max(longest, silence)
	}
	overdue := longest > 3*answerWait || longest > answerWait && shortest > answerWait
	switch {
	case s.closed || len(s.silent) > 0 && !overdue:
	case e.cfg.Spectate:
		if overdue {
			e.fail(noAnswer(s.silent, answerWait))
		}
	case overdue && len(s.rivals) == 0:
		e.fail(noAnswer(s.silent, answerWait))
	case len(s.rivals) == 0 && searched < lonelyWait:
	case len(s.rivals) == 0 || e.cfg.Self < slices.Min(s.rivals) || searched > 2*answerWait:
		e.found(1)
	}
}

// searchAgain is for a peer that has lost its match.
func (e *Engine[S, I]) searchAgain(s *survey, searched time.Duration) {
	keepSeat := max(patience, time.Duration(e.rules().KeepSeat)*time.Second/time.Duration(e.cfg.FrameRate))
	switch {
	case e.cfg.Spectate && !e.intake.void && e.sim.Head() < e.confirmed:
		// There is still something to watch.
	case e.door.deserted != 0 && e.uptime-e.door.deserted > desertedWait:
		e.fail(ErrAbandoned)
	case searched > keepSeat:
		e.fail(noAnswer(s.silent, keepSeat))
	}
}

func noAnswer(peers []PeerID, waited time.Duration) error {
	who := "any peer that can send the match"
	if len(peers) > 0 {
		who = fmt.Sprintf("peer %d", peers[0])
	}
	if len(peers) > 1 {
		who += fmt.Sprintf(" or %d others", len(peers)-1)
	}
	return fmt.Errorf("%w from %s in %v; check that its game is running and that the network lets it through", ErrNoAnswer, who, waited)
}

// enter subscribes to the feeder with the least to do.
func (e *Engine[S, I]) enter(s *survey) {
	if e.cfg.Spectate && e.door.match == 0 && s.watchers >= MaxSpectators {
		e.fail(errNoMoreSpectators)
		return
	}
	// Peers that arrive together see the same loads, so each adds a little noise of its own.
	cost := func(n *neighbour) uint64 {
		const noise = 256
		load := uint64(n.answer.Match.Feeds)/2 + uint64(n.failures)*maxFeeds
		return load*noise + protocol.Scramble(uint64(n.peer)<<32|uint64(e.cfg.Self))%noise
	}
	feeder := slices.MinFunc(s.feeders, func(a, b *neighbour) int { return cmp.Compare(cost(a), cost(b)) })
	match := feeder.answer.Match
	if match.Match != e.door.match && e.door.match != 0 {
		e.application.Incarnation++ // the last one may yet be granted, by the other match
	}
	e.door.match, e.door.started = match.Match, match.Started
	e.follow(feeder.peer, feeder.rtt)
}

var errNoMoreSpectators = fmt.Errorf("%w: it has %d spectators already", ErrFull, MaxSpectators)
