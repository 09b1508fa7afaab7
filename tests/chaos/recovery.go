package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/instep-netcode/instep/lockstep"
)

// patience covers the longest delay of a packet, the wait before a side goes on alone, and a few joins.
const patience = 75 * time.Second

// noticeWithin is how long a peer may take to find a match that it can reach.
const noticeWithin = 6 * time.Second

// trouble says which kinds of fault are in force that can keep a peer from being answered.
type trouble struct {
	network, stopped, vanished bool
	endedAt                    time.Duration // when one last ceased
}

func (t *trouble) end(kind *bool, now time.Duration) {
	if *kind {
		*kind = false
		t.endedAt = now
	}
}

// hasMatch reports whether some peer in the room has had a seat for long enough for the others to know.
func (r *run[R]) hasMatch() bool {
	return slices.ContainsFunc(r.live(), func(p *process[R]) bool {
		return p.seat.isMember && r.room.Now()-p.seat.since > noticeWithin
	})
}

func (r *run[R]) hasDedicatedHost() bool {
	return slices.ContainsFunc(r.live(), func(p *process[R]) bool { return p.Config.Dedicated })
}

// mayHaveHadNoAnswer reports whether the faults can explain a peer's finding nobody to let it in.
func (r *run[R]) mayHaveHadNoAnswer() bool {
	t := &r.trouble
	isRecent := t.endedAt > 0 && r.room.Now() < max(t.endedAt, r.staleUntil)+noticeWithin
	return t.network || t.stopped || t.vanished || isRecent
}

// fail accepts a peer's end if it was given a named reason that can be true.
func (r *run[R]) fail(p *process[R]) {
	p.failure = p.Err
	for _, reason := range []struct {
		err      error
		possible bool
	}{
		{lockstep.ErrKicked, r.kicked},
		{lockstep.ErrClosed, r.closed},
		{lockstep.ErrFull, r.seatsAsked > r.config.Seats},
		{lockstep.ErrNoAnswer, r.mayHaveHadNoAnswer()},
		{lockstep.ErrAbandoned, !r.hasMatch()},
		{lockstep.ErrHostGone, !r.hasDedicatedHost()},
		// Those who had no file may have started a match before they found those who had.
		{lockstep.ErrMismatch, p.Config.Resume != nil && !p.Config.Create},
	} {
		if errors.Is(p.Err, reason.err) && reason.possible && p.Phase() == lockstep.Failed {
			r.tally["told: "+reason.err.Error()]++
			p.Quit()
			return
		}
	}
	r.violate(Failed, "peer %d, %v: %v", p.Config.Self, p.Phase(), p.Err)
}

// settle waits for all live peers to play through the same second or two.
func (r *run[R]) settle() {
	deadline := r.room.Now() + patience
	if r.oneIn(3) {
		r.wait(max(0, r.staleUntil-r.room.Now()))
	}
	interval := 750 * ms
	if r.hasRounds {
		interval = 3 * time.Second // longer than the break between two rounds
	}
	for calm := 0; calm < 2; {
		before := map[*process[R]]claim{}
		for _, p := range r.processes {
			before[p] = p.last
		}
		r.wait(interval)
		if r.err != nil {
			return
		}
		var complaints []string
		for _, p := range r.live() {
			if complaint := r.complaint(p, before[p]); complaint != "" {
				complaints = append(complaints, fmt.Sprintf("peer %d %s (%s)", p.Config.Self, complaint, p.summary()))
			}
		}
		if calm++; len(complaints) > 0 {
			calm = 0
		}
		if calm == 0 && r.room.Now() > deadline {
			r.violate(Stuck, "%s", strings.Join(complaints, "; "))
		}
	}
	for _, p := range r.live() {
		status := p.Status()
		if !p.Config.Spectate {
			r.tally["players at the end"]++
		}
		if !p.Config.Spectate && !isMember(&status) {
			r.tally["guests at the end"]++
		}
		if !isMember(&status) && status.Feeder != 0 {
			r.bind(p, r.processes[status.Feeder-1].epoch)
		}
	}
}

// complaint says what a peer still lacks, if anything.
func (r *run[R]) complaint(p *process[R], before claim) string {
	status := p.Status()
	_, state := p.Confirmed()
	hasPlayers := slices.ContainsFunc(r.live(), func(p *process[R]) bool { return len(p.Config.Local) > 0 })
	// A couch player may have to wait for a seat, or for the match to be opened.
	mayWait := hasSeat(&status) && (status.Closed || !slices.ContainsFunc(status.Seats, func(s lockstep.SeatStatus) bool { return s.Presence == lockstep.Empty }))
	switch {
	case !hasPlayers && (status.Round == 0 || status.Phase == lockstep.Over || p.Config.Dedicated):
		return "" // A spectator or a dedicated host may wait for players to come, or look at the result.
	case p.last == before || p.last.round == 0:
		return "confirms nothing"
	case p.verdicts.oldest(r.room.Now()) > longestVerdict+p.Config.SpectatorDelay:
		return "has heard an event that has had no verdict"
	case p.Config.Spectate && (status.Feeder == 0 || !r.processes[status.Feeder-1].isLive()):
		return "has no feeder"
	case p.Config.Spectate && status.Match != r.processes[status.Feeder-1].Status().Match:
		return "still shows a match that is not its feeder's"
	case p.Config.Spectate:
		return ""
	case len(status.Local) != len(p.Config.Local) && !mayWait:
		return "has no seat"
	case countSeats(&status, p.Config.Self) > len(p.Config.Local):
		return "holds a seat that none of its players has"
	case hasGuests(&status) && !isMember(&status) && (status.Feeder == 0 || !r.processes[status.Feeder-1].isLive()):
		return "has no gateway"
	case r.isSplitFrom(status.Match):
		return "shares the room with another match"
	case slices.ContainsFunc(status.Local, func(seat int) bool { return status.Seats[seat].Presence != lockstep.Playing }):
		return "is still absent"
	case slices.ContainsFunc(status.Seats, func(seat lockstep.SeatStatus) bool { return !r.shares(seat.Peer, &status) }):
		return "has a roster that not all of its members share"
	}
	applied := state.Applied[p.Config.Self-1]
	if applied&p.lost&^p.lostBefore != 0 {
		r.violate(Misapplied, "peer %d was told of losing commands %b, yet %b were applied", p.Config.Self, p.lost, applied)
	}
	// A new round forgets the commands of the last.
	if missing := p.sent &^ (applied | p.lost | p.early); missing != 0 && !r.hasRounds && p.talker < len(status.Local) {
		return fmt.Sprintf("has heard nothing of commands %b", missing)
	}
	return ""
}

func countSeats(status *lockstep.Status, peer lockstep.PeerID) (count int) {
	for _, seat := range status.Seats {
		if seat.Peer == peer {
			count++
		}
	}
	return count
}

// shares reports whether a seat's peer, if it has one, is alive and has the same roster.
func (r *run[R]) shares(peer lockstep.PeerID, roster *lockstep.Status) bool {
	if peer == 0 {
		return true
	}
	p := r.processes[peer-1]
	status := p.Status()
	return p.isLive() && status.Match == roster.Match && (status.Epoch == roster.Epoch || hasGuests(roster))
}
