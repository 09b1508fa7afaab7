package desync

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	maxTallies = 8
	// maxDoubts is how many comparisons in a row a member may lose unheeded, if missing checksums could have
	// changed the result. A lost packet must not make it take a wrong state, yet a member that sends no
	// checksums must not block healing.
	maxDoubts = 2
)

// A tally is the members' checksums of one frame.
type tally struct {
	frame  int
	since  time.Duration
	voted  protocol.Members
	values [protocol.MaxMembers]uint16
}

// group returns the members that have voted for the value.
func (t *tally) group(value uint16) (members protocol.Members) {
	for id := range t.voted.All {
		if t.values[id] == value {
			members = members.With(id)
		}
	}
	return members
}

// A Judge compares one member's checksums with the others'.
type Judge struct {
	self        protocol.MemberID
	tallies     []tally
	judged      int // the last frame whose tally was closed
	doubts      int
	newest      [protocol.MaxMembers]int // the last frame of each member's checksums
	insistUntil time.Duration
}

// NewJudge returns the judge of the member with the id.
func NewJudge(self protocol.MemberID) *Judge {
	return &Judge{self: self, tallies: make([]tally, 0, maxTallies), judged: -1}
}

// Note takes another member's checksum.
func (j *Judge) Note(from protocol.MemberID, frame int, value uint16, now time.Duration) {
	j.newest[from] = max(j.newest[from], frame)
	i := slices.IndexFunc(j.tallies, func(t tally) bool { return t.frame == frame })
	if i < 0 && frame <= j.judged {
		return
	}
	if i < 0 {
		if len(j.tallies) == maxTallies {
			j.tallies = slices.Delete(j.tallies, 0, 1)
		}
		i = len(j.tallies)
		j.tallies = append(j.tallies, tally{frame: frame, since: now})
	}
	j.tallies[i].voted = j.tallies[i].voted.With(from)
	j.tallies[i].values[from] = value
}

// Keep forgets the checksums of all but the members.
func (j *Judge) Keep(members protocol.Members) {
	for i := range j.tallies {
		j.tallies[i].voted &= members
	}
	for id := range (^members).All {
		j.newest[id] = 0
	}
}

// Clear forgets the open tallies, which were held against a state that is being replaced.
func (j *Judge) Clear() { j.tallies = j.tallies[:0] }

// IsDue reports whether any tally is open of a frame up to the given one.
func (j *Judge) IsDue(frame int) bool {
	for i := range j.tallies {
		if j.tallies[i].frame <= frame {
			return true
		}
	}
	return false
}

// Insists reports whether this member's checksum should go in every packet, since others need its vote.
func (j *Judge) Insists(now time.Duration) bool { return now < j.insistUntil }

// HasAgreed reports whether a frame at or after the given one has passed a comparison.
func (j *Judge) HasAgreed(frame int) bool { return j.judged >= frame && j.doubts == 0 }

// IsRunning reports whether a member's checksums show that its game has run up to the frame.
func (j *Judge) IsRunning(id protocol.MemberID, frame int) bool { return j.newest[id] > frame }

// Compare closes the tallies that it can. If this member is the odd one out, it returns its checksum,
// and the members that can put it right.
func (j *Judge) Compare(sums *Checksums, r *protocol.Roster, roundTrip, now time.Duration) (*Checksum, protocol.Members) {
	for i := 0; i < len(j.tallies); i++ {
		t := &j.tallies[i]
		if t.frame > sums.Latest().Frame {
			continue
		}
		if own := sums.At(t.frame); own != nil {
			winners, decided := j.judge(*t, uint16(own.Shared), r, now-t.since > protocol.TallyWait+roundTrip, now)
			if !decided {
				continue
			}
			j.judged = max(j.judged, t.frame)
			if winners != 0 {
				j.Clear()
				return own, winners
			}
		}
		j.tallies = slices.Delete(j.tallies, i, i+1)
		i--
	}
	return nil, 0
}

// judge returns the largest group, unless this member is in it. In a tie, the group with the member that
// joined first wins.
func (j *Judge) judge(t tally, own uint16, r *protocol.Roster, isLate bool, now time.Duration) (winners protocol.Members, decided bool) {
	t.voted = t.voted.With(j.self)
	t.values[j.self] = own
	agreeing := t.group(own)
	if t.voted != agreeing {
		j.insistUntil = now + protocol.InsistFor
	}
	missing := len(r.Members) - t.voted.Len()
	if missing > 0 && !isLate {
		return 0, false
	}
	for _, m := range r.Members {
		if group := t.group(t.values[m.ID]); t.voted.Has(m.ID) && group.Len() > winners.Len() {
			winners = group
		}
	}
	mightHaveWon := missing > 0 && agreeing.Len()+missing >= winners.Len()
	if winners != agreeing && mightHaveWon && j.doubts < maxDoubts {
		j.doubts++
		return 0, true
	}
	j.doubts = 0
	return winners &^ agreeing, true
}
