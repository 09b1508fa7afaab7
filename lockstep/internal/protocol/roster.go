package protocol

import (
	"math"
	"slices"
	"time"
)

// Milliseconds is a short time, as messages carry it.
type Milliseconds uint16

// ToMilliseconds converts a time, or as much of it as fits.
func ToMilliseconds(d time.Duration) Milliseconds {
	return Milliseconds(min(d.Milliseconds(), math.MaxUint16))
}

// Duration converts m.
func (m Milliseconds) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// A Member is a peer in the roster. It has one vote, however many seats it has.
type Member struct {
	Peer PeerID
	ID   MemberID `wire:"range=0..15"`
	// Incarnation counts the times that the peer has asked for seats before. It keeps the packets of a
	// stream that has been cut from being taken for those of the next.
	Incarnation int `wire:"range=0..1048575"`
	Seats       Seats
	Owner
	// Holds is how much of the log it had when it joined, and Start the frame on which it did.
	Holds, Start int          `wire:"range=0..1073741823"`
	RTT          Milliseconds // to its feeder, as a first guess for all its links
	// Revision counts the changes to its seats since it joined. The latest gave it Added, from the frame AddedAt.
	Revision int `wire:"varint"`
	Added    Seats
	AddedAt  int `wire:"varint"`
}

// hasGrownWell reports whether any seat that was added is one of several, from a frame that can exist.
func (m *Member) hasGrownWell() bool {
	return m.Added.Within(m.Seats) && (m.Added.IsEmpty() || m.Added != m.Seats) && m.AddedAt >= 0 && m.AddedAt <= LastFrame
}

// Is reports whether two records are of one member, whose seats may have changed between them.
func (m Member) Is(other Member) bool {
	return m.Peer == other.Peer && m.Incarnation == other.Incarnation
}

// Seat returns the seat by which a game knows the member, or -1 if it has none.
func (m *Member) Seat() int {
	if m.Seats.IsEmpty() {
		return -1
	}
	return m.Seats.First()
}

// KeptSeats wait for a suspended player.
type KeptSeats struct {
	Peer  PeerID // that last played them
	Seats Seats
	Owner
	Since int `wire:"range=0..1073741823"`
}

// A Departure records where a former member's streams end.
type Departure struct {
	Peer        PeerID
	Claim       Claim
	Incarnation int `wire:"range=0..1048575"`
	Cut         int `wire:"range=0..1073741823"`
}

// A JoinPolicy says whether newcomers get seats.
type JoinPolicy uint8

// The join policies.
const (
	Open JoinPolicy = iota
	ClosesAtStart
	Closed
)

// IsClosed reports whether newcomers are turned away.
func (p JoinPolicy) IsClosed(started bool) bool { return p == Closed || p == ClosesAtStart && started }

// An Origin says how a side came to be.
type Origin uint8

// The origins.
const (
	Made      Origin = iota // it is the match as it was made, and has never lost its majority
	Continued               // a member went on alone
	Rebuilt                 // a guest made it again, since all the members had gone
)

// A Roster is the membership of a match during one epoch. It is never modified once decided.
type Roster struct {
	Stamp
	// Lineage is known only to members. A side that continues alone gets a new Match, and keeps it.
	Lineage uint64
	// Provisional says that the match was made only because its peers found no other.
	Provisional bool
	Origin      Origin      `wire:"range=0..2"`
	Members     []Member    `wire:"maxlen=16"` // in the order in which they joined
	Kept        []KeptSeats `wire:"maxlen=128"`
	Offered     Seats       // kept ones that any newcomer may take
	Departed    []Departure `wire:"maxlen=32"`
	Banned      Bans        `wire:"maxlen=32"`
	Policy      JoinPolicy  `wire:"range=0..2"`
	Floor       int         `wire:"range=0..1073741823"` // every seating action so far precedes this frame
}

// Host returns the member that may start rounds, kick and close the match: the one that joined first.
func (r *Roster) Host() PeerID { return r.Members[0].Peer }

// Member returns the member that is the peer, or nil.
func (r *Roster) Member(peer PeerID) *Member {
	// Find would copy each record, and every review of a member's neighbours comes here.
	for i := range r.Members {
		if r.Members[i].Peer == peer {
			return &r.Members[i]
		}
	}
	return nil
}

// Departure returns the record of an incarnation that has ended, or nil.
func (r *Roster) Departure(peer PeerID, incarnation int) *Departure {
	return Find(r.Departed, func(d Departure) bool { return d.Peer == peer && d.Incarnation == incarnation })
}

// Vacancies returns those of all the seats that the owner may take.
func (r *Roster) Vacancies(owner Owner, every Seats, started bool) Vacancies {
	v := Vacancies{Offered: r.Offered, Free: every.Without(r.Taken()), Closed: r.Policy.IsClosed(started)}
	for _, k := range r.Kept {
		if k.Matches(owner) {
			v.Own.Add(k.Seats)
		}
	}
	return v
}

// Owners returns who has each seat that is written or kept.
func (r *Roster) Owners() []KeptSeats {
	owners := slices.Clone(r.Kept)
	for _, m := range r.Members {
		owners = append(owners, KeptSeats{Peer: m.Peer, Seats: m.Seats, Owner: m.Owner})
	}
	return owners
}

// Seated returns the seats whose streams are being written.
func (r *Roster) Seated() (seats Seats) {
	for _, m := range r.Members {
		seats.Add(m.Seats)
	}
	return seats
}

// Taken returns the seats that are written or kept.
func (r *Roster) Taken() Seats {
	seats := r.Seated()
	for _, k := range r.Kept {
		seats.Add(k.Seats)
	}
	return seats
}

// Holders returns, for each of so many seats, the peer that plays it or for which it is kept, or 0.
func Holders(owners []KeptSeats, seats int) []PeerID {
	peers := make([]PeerID, seats)
	for _, k := range owners {
		for seat := range k.Seats.Among(FirstSeats(seats)).All {
			peers[seat] = k.Peer
		}
	}
	return peers
}

// HeldByAnother reports whether any peer but the given one has seats under the claim, played or kept.
func (r *Roster) HeldByAnother(claim Claim, peer PeerID) bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool { return m.Claim == claim && m.Peer != peer }) ||
		slices.ContainsFunc(r.Kept, func(k KeptSeats) bool { return k.Claim == claim && k.Peer != peer })
}

// Knows reports whether the peer is a member, or is remembered to have been one.
func (r *Roster) Knows(peer PeerID) bool {
	return r.Member(peer) != nil || slices.ContainsFunc(r.Departed, func(d Departure) bool { return d.Peer == peer })
}

// Bans reports whether the peer has been kicked.
func (r *Roster) Bans(peer PeerID) bool {
	return slices.ContainsFunc(r.Departed, func(d Departure) bool { return d.Peer == peer && r.Banned.HasClaim(d.Claim) })
}

// IDs returns the set of all members.
func (r *Roster) IDs() (ids Members) {
	for _, m := range r.Members {
		ids = ids.With(m.ID)
	}
	return ids
}

// Peers returns the members' peers, in the order in which they joined.
func (r *Roster) Peers() (peers []PeerID) {
	for _, m := range r.Members {
		peers = append(peers, m.Peer)
	}
	return peers
}

// Valid reports whether a roster from the network gives each of the seats, and each vote, at most once.
func (r *Roster) Valid(free Seats) bool {
	take := func(seats Seats) bool {
		ok := seats.Within(free)
		free.Remove(seats)
		return ok
	}
	for i, m := range r.Members {
		if !take(m.Seats) || !m.hasGrownWell() || r.Member(m.Peer) != &r.Members[i] {
			return false
		}
	}
	for _, k := range r.Kept {
		if !take(k.Seats) {
			return false
		}
	}
	return r.Offered.Within(r.Taken().Without(r.Seated())) && r.Epoch >= 0 && len(r.Members) > 0 && r.IDs().Len() == len(r.Members)
}

// Find returns the first item that matches, or nil.
func Find[T any](list []T, match func(T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return &list[i]
	}
	return nil
}

// Remember appends an item to a list, which then keeps only the newest so many.
func Remember[T any](list []T, item T, most int) []T {
	return append(list[max(0, len(list)+1-most):], item)
}
